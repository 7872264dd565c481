"""Corpus BLEU, against the lecture's examples, sacrebleu's counting and NLTK."""

import math
import random

import pytest
from nltk.translate import bleu_score
from sacrebleu.metrics import BLEU

from cemt.cli import main
from cemt.corpus import Files
from cemt.errors import InputError
from cemt.smt.bleu import TOKENIZERS, corpus_bleu, file_bleu

CATS = [["the cat is on the mat"], ["there is a cat on the mat"]]
THROWS = [["I tossed it"], ["I threw it"]]
GUIDES = [
    ["It is a guide to action that ensures that the military will forever heed Party commands ."],
    [
        "It is the guiding principle which guarantees the military forces always being "
        "under the command of the Party ."
    ],
    ["It is the practical guide for the army always to heed the directions of the party ."],
]
BETTER = "It is a guide to action which ensures that the military always obeys the commands of the party ."
WORSE = "It is to insure the troops forever hearing the activity guidebook that party direct ."


@pytest.mark.parametrize(
    ("hypothesis", "order", "expected"),
    [
        ("the the the the the", 1, (2, 5)),
        ("there is a cat on the mat", 3, (5, 5)),
        ("that is good", 3, (0, 1)),
    ],
)
def test_modified_precision(hypothesis, order, expected):
    result = corpus_bleu([hypothesis], CATS)
    assert (result.matches[order - 1], result.totals[order - 1]) == expected
    assert result.precisions[order - 1] == expected[0] / expected[1]


def test_brevity_is_against_the_closest_reference():
    result = corpus_bleu(["the cat"], CATS)
    assert result.precisions[0] == 1 and result.reference_length == 6
    assert result.brevity_penalty == pytest.approx(math.exp(1 - 6 / 2))


def test_using_every_reference_gains_nothing():
    assert corpus_bleu(["I tossed it"], THROWS).precisions[:3] == (1, 1, 1)
    assert corpus_bleu(["I tossed threw it"], THROWS).precisions[:3] == (1, 2 / 3, 0)


def test_score_is_the_penalty_times_the_geometric_mean():
    result = corpus_bleu(["a cat on the rug"], CATS)
    assert result.score == pytest.approx(100 * math.exp(1 - 6 / 5) * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25)


def test_unsmoothed_ranks_the_lectures_two_translations():
    better, worse = (corpus_bleu([text], GUIDES, smooth=False) for text in (BETTER, WORSE))
    assert better.precisions == (18 / 19, 11 / 18, 8 / 17, 5 / 16) and better.brevity_penalty == 1
    assert better.fraction == pytest.approx(math.exp(sum(math.log(p) / 4 for p in better.precisions)))
    assert better.score == corpus_bleu([BETTER], GUIDES).score
    assert worse.matches == (9, 1, 0, 0) and worse.score == 0 < corpus_bleu([WORSE], GUIDES).score


@pytest.mark.parametrize(
    ("hypothesis", "references", "expected"),
    [
        ("there is a cat on the mat", CATS, 1),
        ("a cat on the", CATS, pytest.approx(math.exp(1 - 6 / 4))),  # All matches, but it is too brief.
        ("the the the the the", CATS, 0),
        ("that is good", CATS, 0),
        ("I tossed threw it", THROWS, 0),
        ("I tossed it", THROWS, 0),  # It has no 4-gram.
    ],
)
def test_unsmoothed_scores_of_the_lectures_examples(hypothesis, references, expected):
    assert corpus_bleu([hypothesis], references, smooth=False).fraction == expected


@pytest.mark.filterwarnings("ignore::UserWarning:nltk")
def test_unsmoothed_equals_nltk():
    """No hypothesis is shorter than four words: NLTK would count an n-gram that it does not have."""
    rng, results = random.Random(0), []
    for _ in range(40):
        hypotheses, *references = (
            [rng.choices("abc", k=rng.randint(4, 9)) for _ in range(3)] for _ in range(3)
        )
        texts = [list(map(" ".join, side)) for side in (hypotheses, *references)]
        results.append(corpus_bleu(texts[0], texts[1:], smooth=False))
        expected = bleu_score.corpus_bleu(list(zip(*references, strict=True)), hypotheses)
        assert results[-1].fraction == pytest.approx(expected)
    assert {result.score == 0 for result in results} == {True, False}
    assert any(result.score and result.brevity_penalty < 1 for result in results)


def sentences(seed):
    rng = random.Random(seed)
    words = ["a", "a", "A", "b", "b.", "3,5", "l'été", "猫が", "ΟΔΟΣ", "x\xa0y", "."]
    return [" ".join(rng.choices(words, k=rng.randrange(12))) for _ in range(120)]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("tokenize", TOKENIZERS)
def test_equals_sacrebleu(write, monkeypatch, tokenize, lowercase):
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 1000)
    hypotheses, *references = sides = [sentences(seed) for seed in range(3)]
    paths = [write(str(n), "\n".join(side) + "\n") for n, side in enumerate(sides)]
    metric = BLEU(lowercase, True, tokenize)
    expected = metric.corpus_score(hypotheses, references)
    result = file_bleu(Files(paths[0], references=tuple(paths[1:])), tokenize=tokenize, lowercase=lowercase)
    assert result == corpus_bleu(hypotheses, references, tokenize=tokenize, lowercase=lowercase)
    assert (list(result.matches), list(result.totals)) == (expected.counts, expected.totals)
    assert (result.score, result.brevity_penalty) == (expected.score, expected.bp)
    assert (result.hypothesis_length, result.reference_length) == (expected.sys_len, expected.ref_len)
    assert result.signature == str(metric.get_signature())


def test_empty_sentences():
    result = corpus_bleu([""], [[""]])
    assert result.score == 0 and result.precisions == (0, 0, 0, 0)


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
            *(f"--references={path}" for path in references),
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
    out = run(write("mt", "the the the the the\n"), *(write(str(n), text) for n, [text] in enumerate(CATS)))
    assert "1-gram precision = 40.0% (2/5)\n" in out and "nrefs:2|case:mixed|eff:no|tok:13a" in out
    assert "Brevity penalty = 0.819 (hypothesis length 5, reference length 6)" in out


@pytest.mark.parametrize(("hypothesis", "fraction"), [(BETTER, "0.5402"), (WORSE, "0.0000")])
def test_command_without_smoothing(run, write, hypothesis, fraction):
    references = (write(str(n), text) for n, [text] in enumerate(GUIDES))
    out = run(write("mt", hypothesis), *references, options=["--no-smooth"])
    metric = BLEU(smooth_method="none")
    expected = metric.corpus_score([hypothesis], GUIDES).score
    assert out.startswith(f"BLEU = {expected:.2f} ({fraction} on a scale of 0 to 1)\n")
    assert out.endswith(f"Signature = {metric.get_signature()}\n")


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
        write("mt.txt", hypotheses),
        *(write("ref.txt", text) for text in references),
        status=1,
        options=options,
    )
    assert all(message in err for message in messages)
