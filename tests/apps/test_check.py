"""`cemt check` and `cemt.check`: the findings alone, in every output."""

import csv
import json
import os
import pty
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import cemt
from cemt.checks import Finding, register, registry
from support.runs import RECORDS, cli, jsonl, read_jsonl

PAIRS = [
    ("The ticket costs 100 euros.", "Die Karte kostet 900 Euro."),
    ("The museum is closed on public holidays.", "Das Museum ist an Feiertagen geschlossen."),
    ("Please bring your passport to the meeting.", "Please bring your passport to the meeting."),
    ("We will send you the contract next week.", "Wir schicken Ihnen den Vertrag nächste Woche."),
    ("The children are playing in the garden.", "Les enfants jouent dans le jardin de la maison."),
    (
        "The new bridge opens to traffic in spring.",
        "Die neue Brücke wird im Frühjahr für den Verkehr geöffnet.",
    ),
    (
        "I have never seen such a beautiful sunset.",
        "Ich habe noch nie einen so schönen Sonnenuntergang gesehen.",
    ),
]
KINDS = [["number"], [], ["untranslated"], [], ["language"], [], []]
SOURCES, TEXTS = map(list, zip(*PAIRS, strict=True))
GERMAN = "--source-language", "en", "--target-language", "de"
NUMBER = {
    "kind": "number",
    "critical": True,
    "message": "The source has 100; the translation has 900.",
    "start": 17,
    "end": 20,
    "source_start": 17,
    "source_end": 20,
}


@pytest.fixture
def files(write):
    return "--source", write("s", "\n".join(SOURCES)), "--hypotheses", write("t", "\n".join(TEXTS))


def critical(findings):
    return [finding.kind for finding in findings if finding.critical]


@pytest.mark.parametrize("languages", [GERMAN, ()])
def test_the_command_gives_records_and_its_status(files, capsys, languages):
    assert cli("check", *files, *languages) == 3
    out, err = capsys.readouterr()
    records = list(map(json.loads, out.splitlines()))
    assert records[0] == {"id": 0, "key": None, "text": TEXTS[0], "findings": [NUMBER]}
    assert [[finding["kind"] for finding in record["findings"]] for record in records] == KINDS
    assert "3 have a critical finding" in err and ("English into German" in err) == (not languages)


def test_python_gives_the_same():
    results = cemt.check(SOURCES, TEXTS, source_language="en", target_language="de-DE")
    assert list(map(critical, results)) == KINDS and results[0] == [Finding(**NUMBER)] and not results.notices
    assert cemt.check(SOURCES, TEXTS) == results and cemt.check([], []) == []


def test_hints_alone_and_an_empty_file_pass(write, capsys):
    hinted = write("s", "The road is 5 miles long.\n"), write("t", "Die Straße ist 8 Kilometer lang.\n")
    assert cli("check", "--source", hinted[0], "--hypotheses", hinted[1], *GERMAN) == 0
    assert '"critical":false' in capsys.readouterr().out
    assert cli("check", "--source", write("a", ""), "--hypotheses", write("b", "")) == 0
    assert cli("check", "--source", write("c", " \nYes"), "--hypotheses", write("d", "Nein\nJa")) == 0
    assert "Blank sources, with nothing to compare: 1." in capsys.readouterr().err


def test_a_file_of_copies_is_not_taken_for_one_language():
    assert list(map(critical, cemt.check(SOURCES, SOURCES))) == [["untranslated"]] * len(SOURCES)
    assert not any(cemt.check(SOURCES, SOURCES, source_language="en-US", target_language="en-GB"))


def test_a_copy_is_found_though_its_source_is_in_a_third_language():
    copy = ["Linnavalitsus otsustas eile, et uus koolimaja ehitatakse järgmisel aastal."]
    assert critical(cemt.check(copy, copy, source_language="ro", target_language="en")[0]) == ["untranslated"]


def test_lists_and_keys(tmp_path):
    lists = [
        {
            "key": "price",
            "source": SOURCES[0],
            "hypotheses": [{"text": "100 Euro kostet die Karte."}, {"text": TEXTS[0]}],
        }
    ]
    arguments = "--hypotheses", jsonl(tmp_path / "in", lists), *GERMAN, "-o", tmp_path / "out"
    assert cli("check", *arguments) == 0 and cli("check", *arguments, "--all") == 3
    assert [(r["key"], r["rank"], r["findings"]) for r in read_jsonl(tmp_path / "out")] == [
        ("price", 0, []),
        ("price", 1, [NUMBER]),
    ]


def test_ids_count_on_through_a_long_file(write, tmp_path):
    rows = PAIRS * 9000
    paths = [write(name, "\n".join(side)) for name, side in zip("st", zip(*rows, strict=True), strict=True)]
    assert cli("check", "--source", paths[0], "--hypotheses", paths[1], "-o", tmp_path / "out.parquet") == 3
    table = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["id"] == list(range(len(rows)))
    assert [[finding["kind"] for finding in findings] for findings in table["findings"]] == KINDS * 9000


def test_a_table_keeps_its_columns_and_gains_the_reasons(write, tmp_path):
    table = write("in.tsv", "note\tsource\ttranslation\n" + "".join(f"x\t{s}\t{t}\n" for s, t in PAIRS))
    for path, name in (table, "once.tsv"), (tmp_path / "once.tsv", "twice.tsv"):
        assert cli("check", "--hypotheses", path, "-o", tmp_path / name) == 3
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as stream:
            header, first, second, *_ = csv.reader(stream, delimiter="\t")
        assert header == ["note", "source", "translation", "critical", "findings"]
        assert first[3:] == ["true", f"Critical (number): {NUMBER['message']}"]
        assert second == ["x", *PAIRS[1], "false", ""]


def test_a_terminal_gets_a_listing_that_text_cannot_steer(write):
    files = "--source", write("s", f"{SOURCES[1]}\n{SOURCES[0]}"), "--hypotheses"
    ours, theirs = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "cemt",
        "check",
        *files,
        write("t", f"{TEXTS[1]}\n{TEXTS[0]}\x1b"),
        *GERMAN,
    ]
    assert subprocess.run(command, stdout=theirs, stderr=subprocess.DEVNULL).returncode == 3
    assert os.read(ours, 4096).decode().splitlines()[:5] == [
        "id 1",
        f"  Source:      {SOURCES[0]}",
        f"  Translation: {TEXTS[0]}␛",
        f"  Critical (number): {NUMBER['message']}",
        "",
    ]


def test_a_check_can_be_ignored(files):
    assert list(map(critical, cemt.check(SOURCES, TEXTS, ignore=["number"]))) == [[], *KINDS[1:]]
    assert cli("check", *files, "--ignore", "number", "--ignore", "language", "--ignore", "untranslated") == 0


def test_swapped_files_are_named_as_the_likely_cause():
    results = cemt.check(TEXTS * 2, SOURCES * 2, source_language="en", target_language="de")
    assert "swapped" in results.notices[0]


def test_bad_input_is_an_error_and_no_finding(files, capsys):
    for arguments, message in (
        (files[2:], "--source"),
        ((*files, "--target-language", "German"), "BCP 47"),
        ((*files, "--target-language", "cn"), "names no language"),
        ((*files, "--ignore", "numbers"), "one of empty"),
    ):
        assert cli("check", *arguments) == 1 and message in capsys.readouterr().err
    for sources, texts in (SOURCES, TEXTS[1:]), (None, TEXTS), (SOURCES[0], TEXTS[0]), (["a"], [["b"]]):
        with pytest.raises(cemt.InputError):
            cemt.check(sources, texts)


def test_findings_do_not_depend_on_the_neighbours():
    pairs = [(r["source"], h["text"]) for r in RECORDS[:40] for h in r["hypotheses"]] + PAIRS
    languages = {"source_language": "fr", "target_language": "en"}
    together = cemt.check(*map(list, zip(*pairs, strict=True)), **languages)
    assert together == [cemt.check([source], [text], **languages)[0] for source, text in pairs] and any(
        together
    )


def test_a_check_from_outside_decides_like_any_other(example_model, monkeypatch):
    monkeypatch.setattr(registry, "CHECKS", list(registry.CHECKS))

    @register
    def glossary(pairs):
        for row, _, text in pairs.each(pairs.target.has("lorry")):
            start = text.index("lorry")
            yield row, Finding("term", True, "Write truck.", start, start + 5)

    [result] = cemt.load(example_model).score(["Le camion est arrivé."], ["The lorry has arrived."])
    assert critical(result.findings) == ["term"] and max(result.p_correct, result.words[1].p_correct) <= 0.05


def test_the_shared_cases(data):
    for case in read_jsonl(data / "faults/cases.jsonl"):
        languages = {key: case[key] for key in ("source_language", "target_language")}
        [findings] = cemt.check([case["source"]], [case["translation"]], **languages)
        assert set(critical(findings)) == {case["critical"]} - {None}, case
