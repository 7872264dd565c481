"""`cemt summary`, and the exit statuses for CI."""

import csv
import json
from statistics import fmean

import numpy as np
import pyarrow as pa
import pytest

import cemt
from cemt.apps.summary import _Group, is_better
from cemt.checks.findings import FINDING
from support.localisation import xliff_of
from support.runs import RECORDS, cli

PAIRS = [(record["source"], record["hypotheses"][0]["text"]) for record in RECORDS[:60]]
SOURCES, TEXTS = map(list, zip(*PAIRS, strict=True))


@pytest.fixture
def summary(example_model, capsys):
    def summary(*arguments, status=0):
        assert cli("summary", example_model, *arguments) == status
        out, summary.messages = capsys.readouterr()
        return json.loads(out)

    return summary


def test_a_row_is_the_mean_of_its_files_probabilities(example_model, summary, tmp_path, write):
    (tmp_path / "in").mkdir()
    first = write("in/a.xlf", xliff_of(PAIRS, "fr", "en"))
    write(
        "in/b.xlf",
        xliff_of([("Il a 3 ans et 5 chats.", "He is 4 and has 6 cats."), ("Il pleut.", "")], "fr", "en"),
    )
    good, bad = summary("--hypotheses", tmp_path / "in")
    expected = fmean(result.p_correct for result in cemt.load(example_model).score(SOURCES, TEXTS))
    assert (good["name"], good["segments"], good["expected_correct"]) == (
        str(first),
        60,
        pytest.approx(expected),
    )
    assert good["interval"][0] < expected < good["interval"][1] and "better_than" not in good
    assert (bad["segments"], bad["findings"]) == (2, {"number": 1, "empty": 1}) and bad[
        "expected_correct"
    ] < 0.03
    summary("--hypotheses", tmp_path / "in", "--min-correct", 0.05, status=3)
    assert "b.xlf." in summary.messages and "a.xlf" not in summary.messages


def test_a_file_with_nothing_in_it_passes_no_gate(summary, write, caplog):
    assert summary("--hypotheses", write("a.xlf", xliff_of([])), "--min-correct", 0.5, status=3) == []
    assert "has nothing to translate" in caplog.text


def test_a_tables_documents_are_rows(example_model, summary, tmp_path):
    with (file := tmp_path / "in.csv").open("w", newline="") as out:
        rows = [("=b" if n % 3 else "a", *pair) for n, pair in enumerate(PAIRS)]
        csv.writer(out).writerows([("document", "source", "translation"), *rows])
    assert [(row["name"], row["segments"]) for row in summary("--hypotheses", file)] == [
        ("a", 20),
        ("=b", 40),
    ]
    assert [row["segments"] for row in summary("--hypotheses", file, "--by", "file")] == [60]
    assert cli("summary", example_model, "--hypotheses", file, "-o", tmp_path / "out.csv") == 0
    assert '"\'=b",40,' in (tmp_path / "out.csv").read_text()


def test_only_a_clear_difference_between_systems_is_called_real(summary, write):
    systems = {"shuffled": TEXTS[1:] + TEXTS[:1], "best": TEXTS, "one_off": [*TEXTS[:-1], "Nothing."]}
    files = [f"--hypotheses={write(name, chr(10).join(texts))}" for name, texts in systems.items()]
    rows = summary("--source", write("source", "\n".join(SOURCES)), *files)
    beaten = {
        row["name"].rpartition("/")[2]: [name.rpartition("/")[2] for name in row["better_than"]]
        for row in rows
    }
    assert (
        beaten == {"best": ["shuffled"], "one_off": ["shuffled"], "shuffled": []}
        and list(beaten)[2] == "shuffled"
    )


def test_a_small_leaning_is_no_difference_however_many_sentences_show_it():
    p = np.random.default_rng(0).uniform(0.2, 0.7, 100_000)
    assert not is_better(p + 0.03, p) and is_better(p + 0.2, p) and not is_better(p[:5] + 0.2, p[:5])


@pytest.mark.parametrize("repeats", [1, 20])
def test_the_interval_holds_the_true_share_of_a_calibrated_model(repeats):
    rng = np.random.default_rng(0)
    p, group = rng.beta(2, 2, 40), _Group()
    texts = [str(n) for n in range(40) for _ in range(repeats)]
    findings = pa.array([[]] * len(texts), pa.large_list(FINDING))
    columns = {"id": range(len(texts)), "source": texts, "text": texts, "p_correct": p.repeat(repeats)}
    group.add(
        pa.record_batch({name: pa.array(column) for name, column in columns.items()} | {"findings": findings})
    )
    low, high = group.row("", None).interval
    shares = (rng.random((4000, 40)) < p).mean(1)
    assert 0.94 < np.mean((low <= shares) & (shares <= high)) < 0.995


def test_a_filter_fails_a_build_that_accepts_too_little(example_model, write, tmp_path, capsys):
    file = write("a.xlf", xliff_of([*PAIRS[:3], ("Il a 3 ans.", "He is 4.")], "fr", "en"))
    command = "filter", example_model, "--hypotheses", file, "--threshold", 0, "-o", tmp_path / "copy.xlf"
    assert cli(*command, "--min-accepted", 0.76) == 3 and (tmp_path / "copy.xlf").exists()
    assert "less than the 76%" in capsys.readouterr().err
    assert cli(*command, "--min-accepted", 0.75) == 0 and cli(*command, "--min-accepted", 75) == 1


def test_a_hook_lists_the_findings_of_its_files(write, capsys):
    files = (
        write("a.xlf", xliff_of([("3 cats", "3 Katzen")])),
        write("b.xlf", xliff_of([("3 cats", "4 Katzen")])),
    )
    assert cli("check", "--list", *files) == 3
    assert capsys.readouterr().out.startswith(f"{files[1]}, id 1, key u0\n  Source:      3 cats\n")
