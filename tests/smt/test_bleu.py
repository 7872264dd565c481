"""Corpus BLEU, against the lecture's examples and sacrebleu's own counting."""

import math
import random

import pytest
from sacrebleu.metrics import BLEU

from cemt.cli import main
from cemt.corpus import Files
from cemt.errors import InputError
from cemt.smt.bleu import TOKENIZERS, corpus_bleu, file_bleu

CATS = [["the cat is on the mat"], ["there is a cat on the mat"]]
THROWS = [["I tossed it"], ["I threw it"]]


@pytest.mark.parametrize(
    ("hypothesis", "order", "expected"),
    [
        ("the the the the the", 1, (2, 5)),
        ("there is a cat on the mat", 3, (5, 5)),
        ("that is good", 3, (0, 1)),
    ],
)
def test_modified_precision(hypothesis, order, expected):
    found = corpus_bleu([hypothesis], CATS)
    assert (found.matches[order - 1], found.totals[order - 1]) == expected
    assert found.precisions[order - 1] == expected[0] / expected[1]


def test_brevity_is_against_the_closest_reference():
    found = corpus_bleu(["the cat"], CATS)
    assert found.precisions[0] == 1 and found.reference_length == 6
    assert found.brevity_penalty == pytest.approx(math.exp(1 - 6 / 2))


def test_using_every_reference_gains_nothing():
    assert corpus_bleu(["I tossed it"], THROWS).precisions[:3] == (1, 1, 1)
    assert corpus_bleu(["I tossed threw it"], THROWS).precisions[:3] == (1, 2 / 3, 0)


def test_score_is_the_penalty_times_the_geometric_mean():
    found = corpus_bleu(["a cat on the rug"], CATS)
    assert found.score == pytest.approx(100 * math.exp(1 - 6 / 5) * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def sentences(seed):
    rng, words = (
        random.Random(seed),
        ["a", "a", "A", "b", "b.", "3,5", "l'été", "猫が", "ΟΔΟΣ", "x\xa0y", "."],
    )
    return [" ".join(rng.choices(words, k=rng.randrange(12))) for _ in range(120)]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenize", TOKENIZERS)
def test_equals_sacrebleu(write, monkeypatch, tokenize, lowercase):
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 1000)
    hypotheses, *references = sides = [sentences(seed) for seed in range(3)]
    paths = [write(str(n), "\n".join(side) + "\n") for n, side in enumerate(sides)]
    metric = BLEU(lowercase, True, tokenize)
    expected = metric.corpus_score(hypotheses, references)
    found = file_bleu(Files(paths[0], references=tuple(paths[1:])), tokenize=tokenize, lowercase=lowercase)
    assert found == corpus_bleu(hypotheses, references, tokenize=tokenize, lowercase=lowercase)
    assert (list(found.matches), list(found.totals)) == (expected.counts, expected.totals)
    assert (found.score, found.brevity_penalty) == (expected.score, expected.bp)
    assert (found.hypothesis_length, found.reference_length) == (expected.sys_len, expected.ref_len)
    assert found.signature == str(metric.get_signature())


def test_empty_sentences():
    found = corpus_bleu([""], [[""]])
    assert found.score == 0 and found.precisions == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("hypotheses", "references", "message"),
    [
        (["a"], ["a"], "lists of references"),
        (["a"], [], "lists of references"),
        (["a", "b"], [["a"]], "2 hypotheses but 1 references"),
        ([], [[]], "no translations"),
    ],
)
def test_bad_lists(hypotheses, references, message):
    with pytest.raises(InputError, match=message):
        corpus_bleu(hypotheses, references)


def bleu(hypotheses, *references, options=()):
    main(
        [
            "smt",
            "bleu",
            f"--hypotheses={hypotheses}",
            *(f"--references={own}" for own in references),
            *options,
        ]
    )


@pytest.fixture
def run(capsys, caplog):
    def run(*files, status=0, options=()):
        with pytest.raises(SystemExit) as stop:
            bleu(*files, options=options)
        out, err = capsys.readouterr()
        assert stop.value.code == status and not caplog.records and not (out if status else err)
        return out or err

    return run


def test_command(run, write):
    out = run(write("mt", "the the the the the\n"), *(write(str(n), own) for n, [own] in enumerate(CATS)))
    assert "1-gram precision = 40.0% (2/5)\n" in out and "nrefs:2|case:mixed|eff:no|tok:13a" in out
    assert "Brevity penalty = 0.819 (hypothesis length 5, reference length 6)" in out


def test_command_restores_text_and_takes_first_hypotheses(run, write):
    lists = "".join(
        f"{n} ||| it &apos;s a hou@@ se . ||| 0 ||| -1\n{n} ||| no ||| 0 ||| -2\n" for n in range(120)
    )
    assert run(write("mt", lists), write("ref", "▁it ▁' s ▁a ▁house ▁.\n" * 120)).startswith("BLEU = 100.00")


def test_command_counts_a_varying_number_of_references(run, write):
    line = '{"hypotheses": [{"text": "a b"}], "references": [%s]}\n'
    out = run(write("mt", line % '"a"' + line % '"a", "b"'))
    assert "(3/4)" in out and "nrefs:var" in out


@pytest.mark.parametrize(
    ("hypotheses", "references", "options", "messages"),
    [
        ("a\nb\n", ["a\n"], [], ["mt.txt", "ref.txt"]),
        ("a\n", ["a\nb\n"], [], ["mt.txt", "ref.txt"]),
        ("a\n", [], [], ["--references"]),
        ("", [""], [], ["mt.txt has no translations"]),
        ("a\n", ["a\n"], ["--tokenize", "flores200"], ["one of 13a"]),
    ],
)
def test_command_errors(run, write, hypotheses, references, options, messages):
    err = run(
        write("mt.txt", hypotheses), *(write("ref.txt", own) for own in references), status=1, options=options
    )
    assert all(message in err for message in messages)
