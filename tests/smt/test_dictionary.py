"""The lecture's dictionaries, naive twins, and `cemt smt dictionary`."""

import math
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cemt import Dictionary, InputError
from cemt.cli import main
from support import naive

ENGLISH = ["That's my car", "That's my brother", "This is my hand"]
FRENCH = ["C'est ma voiture", "C'est mon frere", "C'est ma main"]
STRAIGHT, CROSSED, HAND = [(0, 0), (1, 1), (2, 2)], [(0, 0), (2, 1), (1, 2)], [(0, 0), (2, 1), (3, 2)]

sentences = st.lists(st.sampled_from("abcde"), max_size=6)
bitexts = st.lists(st.tuples(sentences, sentences), max_size=8)


def sides(pairs):
    return [[" ".join(pair[side]) for pair in pairs] for side in (0, 1)]


def cells(dictionary):
    return {(row["target"], row["source"]): row["probability"] for row in dictionary.entries().to_pylist()}


def ratios(counts):
    return {
        (t, s): n / sum(m for (_, source), m in counts.items() if source == s) for (t, s), n in counts.items()
    }


def test_the_lectures_start():
    start = Dictionary.train(ENGLISH, FRENCH, 0, empty_word=False)
    words = ["c'est", "ma", "voiture", "mon", "frere", "main"]
    assert dict(start.translations("my")) == pytest.approx(dict.fromkeys(words, 1 / 6))
    assert dict(start.translations("hand")) == pytest.approx(dict.fromkeys(["c'est", "ma", "main"], 1 / 3))


def test_the_lectures_cooccurrences():
    counted = Dictionary.from_cooccurrences(ENGLISH, FRENCH)
    words = ["C'est", "ma", "voiture", "mon", "frere", "main"]
    assert [counted.count(word, given="my") for word in words] == [3, 2, 1, 1, 1, 1]
    assert [counted.count(word, given="hand") for word in words] == [1, 1, 0, 0, 0, 1]
    assert counted.translations("My", top=2) == [("c'est", 3 / 9), ("ma", 2 / 9)]
    assert counted.count("ma", given="zebra") == 0


def test_the_lectures_known_alignments():
    known = Dictionary.from_alignments(ENGLISH, FRENCH, [STRAIGHT, STRAIGHT, HAND])
    assert known.translations("my") == [("ma", 2 / 3), ("mon", 1 / 3)]
    assert known.translations("is") == known.translations("zebra") == known.translations(None) == []


def test_the_lectures_uncertain_alignments():
    choices = [[(STRAIGHT, 1)], [(STRAIGHT, 0.9), (CROSSED, 0.1)], [(HAND, 1)]]
    uncertain = Dictionary.from_uncertain_alignments(ENGLISH, FRENCH, choices)
    assert uncertain.probability("mon", given="my") == pytest.approx(0.3)
    assert [uncertain.count(word, "my") for word in ("ma", "mon", "frere")] == [2, 0.9, 0.1]
    assert uncertain.count("C'est", "That's") == 2


@given(bitexts)
def test_cooccurrences_equal_naive(pairs):
    counts = Counter((t, s) for source, target in pairs for s in source for t in target)
    assert cells(Dictionary.from_cooccurrences(*sides(pairs))) == pytest.approx(ratios(counts))


@given(bitexts, st.randoms(use_true_random=True))
def test_fractional_counts_equal_naive(pairs, rng):
    counts, alignments = Counter(), []
    for source, target in pairs:
        every = [(i, j) for i in range(len(source)) for j in range(len(target))]
        alignments.append([(rng.sample(every, len(every) // 3), p) for p in (0.5, 0.3, 0.2)])
        for links, p in alignments[-1]:
            for i, j in links:
                counts[target[j], source[i]] += p
    assert cells(Dictionary.from_uncertain_alignments(*sides(pairs), alignments)) == pytest.approx(
        ratios(counts)
    )


def test_an_unlinked_word_comes_from_the_empty_word():
    known = Dictionary.from_alignments(["a", "a", ""], ["x y", "x", "y"], ["0-0", "0-0:0.5", ""])
    assert known.translations(None) == [("y", 0.8), ("x", 0.2)]


def test_links_count_the_written_tokens():
    source, target = ["my  c@@ ar.\t&quot; now"] * 5, ["ma voi@@ ture. &quot; l&apos; heure"] * 5
    known = Dictionary.from_alignments(source, target, ["0-0 1-1 1-2 2-1 2-2 3-3 4-4 4-5 4-5"] * 5)
    expected = [("ma", "my"), ("voiture", "car"), (".", "."), ('"', '"'), ("l", "now"), ("heure", "now")]
    assert {cell: known.count(*cell) for cell in cells(known)} == dict.fromkeys(expected, 5)


@pytest.mark.parametrize("empty_word", [True, False])
@given(bitexts)
def test_likelihood_equals_naive_and_never_falls(empty_word, pairs):
    text, empty = sides(pairs), [""] * empty_word
    likelihoods = [Dictionary.train(*text, n, empty_word=empty_word).log_likelihood(*text) for n in range(6)]
    table = naive.model1(pairs, 5, "" if empty_word else None)
    offers = [(t, empty + source) for source, target in pairs for t in target if empty + source]
    assert likelihoods[-1] == pytest.approx(
        sum(math.log(sum(table[t, s] for s in sources) / len(sources)) for t, sources in offers)
    )
    assert all(after >= before - 1e-9 for before, after in pairwise(likelihoods))


def test_likelihood_rises_on_real_text(data):
    files = data / "multi30k-fr-en/val.fr", data / "multi30k-fr-en/val.en"
    likelihoods = [Dictionary.train(*files, n).log_likelihood(*files) for n in (0, 1, 2, 5, 20, None)]
    assert all(after > before for before, after in pairwise(likelihoods))


@pytest.mark.parametrize("empty_word", [True, False])
def test_em_until_nothing_moves(empty_word):
    source, target = ["the house", "the book", "a book"], ["das Haus", "das Buch", "ein Buch"]
    still = Dictionary.train(source, target, None, empty_word=empty_word)
    pairs = [(s.split(), t.lower().split()) for s, t in zip(source, target, strict=True)]
    limit = naive.model1(pairs, 3000, "" if empty_word else None)
    assert {(t, s): still.probability(t, s or None) for t, s in limit} == pytest.approx(limit, abs=0.005)
    assert still.translations("house", top=1) == [("haus", pytest.approx(1, abs=0.005))]


def test_a_table_written_by_hand():
    table = Dictionary.of({"Il": {"it": 0.4, "he": 0.6}, "croit": {"thinks": 0.5, "grows": 0.5, "is": 0}})
    assert table.translations("il") == [("he", 0.6), ("it", 0.4)]
    assert table.probability("thinks", given="croit") == 0.5 and table.probability("he", given="croit") == 0
    assert table.log_likelihood(["il croit"], ["he thinks"]) == pytest.approx(math.log(0.3 * 0.25))
    assert table.log_likelihood(["il dort"], ["he sleeps"]) == -math.inf
    assert table.log_likelihood(["dort"], ["sleeps"], floor=0.01) == pytest.approx(math.log(0.01))
    assert Dictionary.of({}).translations("il") == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dictionary.of({"a": {"x": 1.5}}), "from 0 to 1"),
        (lambda: Dictionary.of({"a": {"x": 0.5, "X": 0.5}}), "given twice"),
        (lambda: Dictionary.of({}).translations("a", top=-1), "0 or more"),
        (lambda: Dictionary.train(["a"], ["x"]).count("x", "a"), "no counts"),
        (lambda: Dictionary.from_alignments(["a"], ["x"], [[0]]), "line 1: .* is not an alignment"),
        (lambda: Dictionary.from_alignments(["a"], ["x"], [[(-1, 0)]]), "line 1: '-1-0' is not a link"),
        (lambda: Dictionary.from_uncertain_alignments(["a"], ["x"], [[("0-0", 0.6)] * 2]), "at most 1"),
        (
            lambda: Dictionary.from_uncertain_alignments(["a"], ["x"], [["0-0"]]),
            r"\(alignment, probability\)",
        ),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.fixture
def run(write, capsys):
    """The command on the lecture's corpus: its status, its lines as fields, and its messages."""
    files = write("lecture.en", "\n".join(ENGLISH)), write("lecture.fr", "\n".join(FRENCH))

    def run(*arguments, files=files):
        with pytest.raises(SystemExit) as end:
            main(["smt", "dictionary", *map(str, [*files, *arguments])])
        out, error = capsys.readouterr()
        rows = [line.split("\t") for line in out.splitlines()]
        return end.value.code, [(source, target, float(p)) for source, target, p in rows], error

    return run


def test_command(run):
    status, rows, _ = run()
    pairs = [(s.lower().split(), t.lower().split()) for s, t in zip(ENGLISH, FRENCH, strict=True)]
    expected = {(t, s): p for (t, s), p in naive.model1(pairs, 5, "").items() if s}
    assert status == 0 and {(t, s): p for s, t, p in rows} == pytest.approx(expected)
    assert rows == sorted(rows, key=lambda row: (row[0], -row[2]))


def test_command_options(run, write, tmp_path):
    start = run("--iterations", 0, "--no-empty-word", "--keep-case", "--word", "hand")[1]
    assert start == [("hand", word, pytest.approx(1 / 3)) for word in ("C'est", "ma", "main")]
    assert run("--method", "cooccurrence", "--word", "My", "--top", 1)[1] == [("my", "c'est", 1 / 3)]
    assert len(run("--method", "cooccurrence", "--word", "my", "--floor", 0.2)[1]) == 2
    still = Dictionary.train(ENGLISH, FRENCH, None)
    assert run("--iterations", "converge", "--word", "")[1] == [
        ("", *entry) for entry in still.translations(None)
    ]
    status, rows, error = run("--word", "zebra", "--word", "car", "--top", 1)
    assert (status, [row[:2] for row in rows]) == (0, [("car", "voiture")]) and "'zebra' has no" in error
    files = write("s", "été.".encode("latin-1")), write("t", "summer.")
    assert run("--encoding", "latin-1", "--tokenize", "none", "-o", tmp_path / "out", files=files)[:2] == (
        0,
        [],
    )
    assert (tmp_path / "out").read_text("utf-8") == "été.\tsummer.\t1\n"


@pytest.mark.parametrize("method", ["em", "cooccurrence", "alignments"])
@pytest.mark.parametrize("text", ["", "\n\n"])
def test_command_on_no_words(run, write, method, text):
    assert run("--method", method, files=[write("s", text), write("t", text)]) == (0, [], "")


def test_command_counts_alignments(run, write):
    links = write("links", "0-0 1-1 2-2\n0-0 1-1:0.9 2-2:.9\t1-2:1e-1  2-1:0.1\n0-0 2-1 3-2\n\n")
    expected = [("my", word, pytest.approx(p / 3)) for word, p in [("ma", 2), ("mon", 0.9), ("frere", 0.1)]]
    assert run("--alignments", links, "--word", "my")[1] == expected
    files = write("s", "a b\na c\nc b\n"), write("t", "x y\nx z\nz y\n")
    assert run("--method", "alignments", files=files)[1] == [("a", "x", 1), ("b", "y", 1), ("c", "z", 1)]


@pytest.mark.parametrize(
    ("links", "parts"),
    [
        ("0-0\n0-0 1:1\n0-0\n", ["links, line 2", "'1:1' is not a link", "as in 1-2"]),
        ("0-0\n\n0-0:1.5\n", ["links, line 3", "from 0 to 1"]),
        ("0-0\n0-0\n2-3\n", ["links, line 3", "4 and 3 tokens", "source position first"]),
        ("0-0\n0-0\n", ["lecture.en, line 3", "links ends after 2"]),
        ("0-0\n" * 4, ["links, line 4", "lecture.en ends after 3"]),
    ],
)
def test_command_refuses_bad_links(run, write, links, parts):
    status, rows, error = run("--alignments", write("links", links))
    assert (status, rows) == (1, []) and all(part in error for part in parts), error


def test_command_refuses_bad_options(run, write):
    assert "one of em, cooccurrence" in run("--method", "count")[2]
    assert "or converge" in run("--iterations", "many")[2]
    assert "reads no alignments" in run("--method", "em", "--alignments", "links")[2]
    status, _, error = run(files=[write("short.fr", "a\n"), write("long.en", "x\ny\n")])
    assert status == 1 and "short.fr" in error and "long.en, line 2" in error
