"""A translation system as users have it: raw text, rules, its folder, its lists and its commands."""

import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import cemt
from cemt.corpus import Batch, Files, Tokenizer, read_batches
from cemt.corpus.lists import Lists
from cemt.corpus.subwords import restore
from cemt.ops.hashing import unpair
from cemt.smt import Search, System
from cemt.smt.rules import NumberStyle, Rules
from support.runs import cli, read_jsonl
from support.toy import parallel


def lines(texts):
    return "".join(text + "\n" for text in texts)


@pytest.fixture(scope="module")
def system():
    return System.train(*parallel(600))


@pytest.fixture(scope="module")
def folder(system, tmp_path_factory):
    system.save(path := tmp_path_factory.mktemp("smt") / "system")
    return path


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Le chien cherche la pomme de terre verte.", "The dog looks for the green potato."),
        ("Il aime Marie.", "He likes Mary."),
        ("Marie voit la robe le 31 mars 2031.", "Mary sees the dress on March 31, 2031."),
        ("Il voit la robe (123,4 euros).", "He sees the dress (123.4 euros)."),
        ("Il voit la robe pour 12\xa0345\xa0678 euros.", "He sees the dress for 12,345,678 euros."),
        ("Il voit la robe (12/03/2004).", "He sees the dress (12/03/2004)."),
        ('Il voit McDonald et dit "oui".', 'He sees McDonald and says "yes".'),
        ("Il voit https://a.org/la?x=1.", "He sees https://a.org/la?x=1."),
        ('Il voit <a href="x y">', 'He sees <a href="x y">'),
        ("", ""),
        ("  ", ""),
    ],
)
def test_raw_text_in_and_out(system, source, expected):
    assert system.translate([source]) == [expected]


def test_rules_and_copies_are_flagged(system):
    [[best]] = system.nbest(["Zoé voit la robe le 3 juin 1950."], 1)
    words = best.text.replace(",", " ,").replace(".", " .").split()
    assert [words[first : last + 1] for _, _, first, last, rule in best.alignment.phrases if rule] == [
        ["June", "3", ",", "1950"]
    ]
    assert (words[0], best.features["rules"], best.features["unknown"]) == ("Zoé", 1, 1)


FRENCH, GERMAN, ENGLISH = NumberStyle(",", " "), NumberStyle(",", "."), NumberStyle(".", ",")


@pytest.mark.parametrize(
    ("source", "target", "number", "expected"),
    [
        (FRENCH, ENGLISH, "1,234", "1.234"),
        (GERMAN, ENGLISH, "1.234,5", "1,234.5"),
        (GERMAN, ENGLISH, "3.5", "3.5"),
        (GERMAN, ENGLISH, "12.03.2004", "12.03.2004"),
        (ENGLISH, FRENCH, "1,234.50", "1 234,50"),
        (ENGLISH, GERMAN, "100 200", "100 200"),
        (ENGLISH, GERMAN, "14:30", "14:30"),
        (NumberStyle(), ENGLISH, "3,5", "3.5"),
        (NumberStyle(), ENGLISH, "1,234", "1,234"),
        (FRENCH, NumberStyle(), "3,5", "3,5"),
        (FRENCH, ENGLISH, "-3,5", "-3.5"),
        (FRENCH, ENGLISH, "1 000-2 000,5", "1,000-2,000.5"),
        (ENGLISH, GERMAN, "1,000\u20132,000", "1.000\u20132.000"),
        (ENGLISH, GERMAN, "1.5e-3", "1,5e-3"),
        (ENGLISH, GERMAN, "1.2-3-4", "1.2-3-4"),
        (FRENCH, ENGLISH, "555 123 4567", "555 123 4567"),
        (FRENCH, ENGLISH, "+1 555 123 456", "+1 555 123 456"),
    ],
)
def test_a_number_is_rewritten_only_if_its_value_is_clear(source, target, number, expected):
    assert list(Rules({}, source, target).apply(pa.array([number]))) == [(0, (0, len(number)), expected)]


@pytest.fixture(scope="module")
def hyphenating():
    """Its table drops dashes and digits, and its target joins a dash or a point to the word before."""
    sources, targets = parallel(600)
    extra = [("- il", "he"), ("1 3 il", "he"), ("un chien-loup", "a wolf-dog")] * 5
    return System.train(
        [*sources, *(source for source, _ in extra)], [*targets, *(target for _, target in extra)]
    )


@pytest.mark.parametrize(
    ("number", "expected"),
    [
        ("-5", "-5"),
        ("\u22120,5", "\u22120.5"),
        (".5", ".5"),
        ("1 000km", "1,000km"),
        ("10²", "10²"),
        ("1e-5", "1e-5"),
        ("1 000-2 000", "1,000-2,000"),
        ("3-12 mars 2004", "3-12"),
        ("A4 100", "100"),
    ],
)
def test_a_number_stays_whole(hyphenating, number, expected):
    [nbest] = hyphenating.nbest([f"Il voit la robe pour {number} euros."], 1)
    assert expected in nbest[0].text.replace(", ", " ").split()


def test_no_number_comes_from_the_table():
    assert System.train(["trois", "٣"] * 2, ["٣", "٤"] * 2).translate(["trois", "٣"]) == ["trois", "٣"]


def test_number_styles_are_learnt(system):
    assert (system.rules.source, system.rules.target) == (FRENCH, ENGLISH)


def test_a_target_without_spaces():
    sources, targets = (
        ["cat eats fish .", "dog eats meat .", "cat .", "dog .", "fish .", "meat ."],
        "猫吃鱼。 狗吃肉。 猫。 狗。 鱼。 肉。",
    )
    assert System.train(sources, targets.split()).translate(["dog eats fish ."]) == ["狗吃鱼。"]


PIECES = [
    "Il",
    "voit",
    "la",
    "robe",
    "rouge",
    " ",
    " ",
    " ",
    ".",
    ",",
    "(",
    '"',
    "'",
    "3",
    "5",
    "|||",
    "&",
    "&amp;lt;",
]
PIECES += [
    "<s>",
    "</s>",
    "<b>",
    '<a b="c d">',
    "\xa0",
    "\u2028",
    "\t",
    "猫",
    "é",
    "e\u0301",
    "|0-1|",
    "@",
    "▁",
    "%s",
    "ß",
    "ǅ",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), min_size=1, max_size=4))
def test_lists_are_read_back_with_nothing_lost(folder, tmp_path_factory, sources):
    system, files = cemt.smt.load(folder), tmp_path_factory.mktemp("lists")
    (files / "source").write_text(lines(sources))
    (files / "nbest").write_text(
        lines(line for block in system.stream(sources, 20) for line in block.lines().to_pylist())
    )
    [read], lists = (
        read_batches(Files(files / "nbest", files / "source"), Tokenizer()),
        system.nbest(sources, 20),
    )
    flat = [hypothesis for nbest in lists for hypothesis in nbest]
    assert read.lists.lengths.tolist() == [len({hypothesis.text for hypothesis in nbest}) for nbest in lists]
    assert read.texts.to_pylist() == [hypothesis.text for hypothesis in flat]
    assert read.totals == pytest.approx([hypothesis.score for hypothesis in flat], abs=1e-4)
    scores = read.scores.matrix(list(flat[0].features)).T
    assert scores == pytest.approx(
        np.array([list(hypothesis.features.values()) for hypothesis in flat]), abs=1e-4
    )
    alignment = [
        {word: source for source, word in hypothesis.alignment.links}.get(word, -1)
        for hypothesis, length in zip(flat, read.hypotheses.lengths, strict=True)
        for word in range(length)
    ]
    phrases = [
        [a, b, rule]
        for hypothesis in flat
        for a, b, c, d, rule in hypothesis.alignment.phrases
        for _ in range(c, d + 1)
    ]
    assert read.alignment.tolist() == alignment
    assert np.stack([*unpair(read.phrases), read.rules], 1).tolist() == phrases
    in_memory = Batch.of(Lists.from_translations(sources, lists), Tokenizer())
    assert (in_memory.alignment.tolist(), in_memory.phrases.tolist()) == (alignment, read.phrases.tolist())


def test_lists_can_be_read_with_other_words(system, folder, write):
    source = write("source", "Il voit la robe rouge.\n")
    assert (
        cli("smt", "translate", folder, "--source", source, "--nbest", 1, "-o", source.with_name("nbest"))
        == 0
    )
    [batch] = read_batches(Files(source.with_name("nbest"), source), Tokenizer("none"))
    assert batch.alignment.tolist() == [0, 1, 2, 4, 3]


def test_a_long_paragraph(system):
    sources, targets = parallel(600, seed=5)
    [text] = system.translate([" ".join(sources)])
    assert sacrebleu.corpus_bleu([text], [[" ".join(targets)]], lowercase=True).score > 80
    with pytest.raises(cemt.InputError, match="line 2: this has 10,001 words"):
        system.translate(["", "la " * 10_001])


def test_a_saved_system_is_the_same(system, folder):
    sources = parallel(30, seed=3)[0]
    assert cemt.smt.load(folder).nbest(sources, 10) == system.nbest(sources, 10)
    with pytest.raises(cemt.InputError, match="exists already"):
        system.save(folder)


def test_weights_may_be_edited_in_any_editor(folder, tmp_path):
    file = shutil.copytree(folder, tmp_path / "copy") / "system.json"
    file.write_text(file.read_text().replace('"lm": 0.5', '"lm": 2'), "utf-8-sig", newline="\r\n")
    assert cemt.smt.load(file.parent).weights["lm"] == 2


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("system.json", lambda content: content.replace(b'"format": 2', b'"format": 3'), "format 3.*Upgrade"),
        ("system.json", lambda content: content.replace(b'"lm"', b'"ml"'), "used. There is no score 'ml'"),
        ("system.json", lambda content: content.replace(b'"beam": 100', b'"beam": 1e2'), "whole numbers"),
        (
            "system.json",
            lambda content: content.replace(b'"decimal": "."', b'"decimal": null'),
            "other values",
        ),
        ("system.json", lambda content: content[:50], "damaged"),
        ("tables.arrow", lambda content: content[:-9], "damaged: tables.arrow"),
    ],
)
def test_a_bad_folder_is_refused(folder, tmp_path, name, change, message):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(cemt.InputError, match=message):
        cemt.smt.load(copy)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda system: System.train([], []), "No sentence pair"),
        (lambda system: System.train(["a", ""], ["", "b"]), "No sentence pair"),
        (lambda system: System.train(["a"], ["b"], model="neural"), "phrases or words"),
        (lambda system: System.train(["a"], ["b"], order=11), "order must be 1 to 10"),
        (lambda system: system.tuned([""], [""]), "no words"),
        (lambda system: system.nbest(["a"], 0), "1 to 20,000"),
        (lambda system: Search(window=99), "window"),
        (lambda system: replace(system, weights={"lm": float("nan")}), "weight of lm"),
    ],
)
def test_bad_arguments(system, call, message):
    with pytest.raises(cemt.InputError, match=message):
        call(system)


@pytest.mark.parametrize("model", ["phrases", "words"])
@pytest.mark.parametrize("text", [(["a"], ["b"]), (["1", "a b"], ["2", "<s> </s>"]), (["a", ""], ["7", ""])])
def test_the_least_text_makes_a_system(model, text, tmp_path):
    System.train(*text, model=model).tuned(["a z"], ["b"]).save(tmp_path / "system")
    assert cemt.smt.load(tmp_path / "system").translate(["z", "", "9"]) == ["z", "", "9"]


def test_commands(write, tmp_path, capsys):
    train, tune = (
        [write(f"{seed}.{i}", lines(side)) for i, side in enumerate(parallel(200, seed))] for seed in (0, 1)
    )
    assert cli("smt", "train", *train, "--tune", *tune, "--output", tmp_path / "new/system") == 0
    source = write("source", "\ufeffIl voit la robe.\r\n\r\nMarie aime la maison bleue.")
    capsys.readouterr()
    assert cli("smt", "translate", tmp_path / "new/system", "--source", source) == 0
    assert capsys.readouterr().out == "He sees the dress.\n\nMary likes the blue house.\n"
    assert (
        cli("smt", "translate", tmp_path / "new/system", "--source", source, "--window", 0, "--nbest", 3) == 0
    )
    weights, rows = (
        json.loads((tmp_path / "new/system/system.json").read_text())["weights"],
        capsys.readouterr().out,
    )
    for row in (fields := [line.split(" ||| ") for line in rows.splitlines()]):
        scores = dict(zip(row[2].split()[::2], map(float, row[2].split()[1::2]), strict=True))
        assert float(row[3]) == pytest.approx(
            sum(scores[f"{name}="] * weight for name, weight in weights.items()), abs=1e-3
        )
        assert scores["distortion="] == 0
    assert [row[0] for row in fields] == sorted(row[0] for row in fields) and fields[-1][0] == "2"


@pytest.mark.parametrize(
    "command",
    ["train - a --tune - b", "align - -", "dictionary - a --alignments -", "vowels --train - --source -"],
)
def test_standard_input_is_one_file(command, tmp_path, capsys):
    assert cli("smt", *command.split(), "-o", tmp_path / "out") == 1
    assert "Only one file can be standard input" in capsys.readouterr().err


def test_unequal_files_are_named(write, tmp_path, capsys):
    long, short = write("long.fr", "a\nb\n"), write("short.en", "a\n")
    for arguments in [long, short], [long, long, "--tune", short, long]:
        assert cli("smt", "train", *arguments, "--output", tmp_path / "system") == 1
        message = capsys.readouterr().err
        assert "long.fr" in message and "short.en" in message and not (tmp_path / "system").exists()


def test_from_parallel_text_to_confidence(data, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sides = (
        gzip.decompress((data / f"multi30k-fr-en/train.{side}.gz").read_bytes()) for side in ("fr", "en")
    )
    bitext = [write(f"{i}", b"".join(side.splitlines(True)[:2300])) for i, side in enumerate(sides)]
    out = tmp_path / "a, b=é"
    assert (
        cli("smt", "replicate", *bitext, "-o", out, "--sentences", 300, "model.hiden=5") == 1
        and not out.exists()
    )
    assert (
        cli("smt", "replicate", *bitext, "-o", out, "--sentences", 300, "--nbest", 10, "cache_dir=store") == 0
    )
    sources = (out / "source.txt").read_text().splitlines()
    assert len(sources) == 300 and set(sources).isdisjoint(
        gzip.decompress((out / "bitext.source.gz").read_bytes()).decode().splitlines()
    )
    assert json.loads((out / "study/metrics.json").read_text())["word"]["iroc"] > 0.7
    assert (out / "study/study.json").exists()
    files = "--source", out / "source.txt", "--hypotheses", out / "nbest.gz"
    assert cli("score", out / "study/model", *files, "-o", "scores") == 0
    results = cemt.load(out / "study/model").score(
        sources[:9], cemt.smt.load(out / "system").nbest(sources[:9], 10)
    )
    expected = [record["p_correct"] for record in read_jsonl(tmp_path / "scores")[:9]]
    assert [result.p_correct for result in results] == pytest.approx(expected, abs=1e-3)


def test_quality_on_captions(data):
    captions = data / "multi30k-fr-en"
    translations = System.train(captions / "train.fr.gz", captions / "train.en.gz").translate(
        captions / "val.fr"
    )
    references = restore(pa.array((captions / "val.en").read_text().splitlines())).to_pylist()
    assert sacrebleu.corpus_bleu(translations, [references], force=True).score > 47
