"""The aligner and the symmetrisation against naive twins, and `cemt smt align`."""

import gzip
import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma

from cemt.cli import main
from cemt.errors import InputError
from cemt.ops import Ragged, diagonal, launch
from cemt.ops.links import symmetrise
from cemt.ops.model1 import Pairs
from cemt.smt.alignment import align
from support import naive

EMPTY = 99
sentences = st.lists(st.integers(0, 5), max_size=7)
bitexts = st.lists(st.tuples(sentences, sentences), max_size=8)


def sides(pairs):
    return Ragged.of([source for source, _ in pairs]), Ragged.of([target for _, target in pairs])


def distances(n, j, m):
    return np.abs(np.arange(1, n + 1) / max(n, 1) - (j + 1) / m)


def joint(table, tension, source, target, j):
    """P(target word j, its link) for the empty word and then each source word."""
    weights = np.exp(-tension * distances(len(source), j, len(target)))
    priors = [0.08, *(0.92 * weights / weights.sum())]
    return np.array([p * table[target[j], s] for p, s in zip(priors, [EMPTY, *source], strict=True)])


def naive_diagonal(pairs, iterations):
    table, tension = {(t, s): 1.0 for source, target in pairs for s in [EMPTY, *source] for t in target}, 4.0
    for _ in range(iterations):
        counts, totals, slope, curvature = Counter(), Counter(), 0.0, 0.0
        for source, target in pairs:
            for j, t in enumerate(target):
                posterior = joint(table, tension, source, target, j)
                posterior /= posterior.sum()
                for s, p in zip([EMPTY, *source], posterior, strict=True):
                    counts[t, s] += p
                if source:
                    far = distances(len(source), j, len(target))
                    mean = np.average(far, weights=np.exp(-tension * far))
                    slope += posterior[1:] @ (mean - far)
                    spread = np.average((far - mean) ** 2, weights=np.exp(-tension * far))
                    curvature += posterior[1:].sum() * spread
        for (_, s), count in counts.items():
            totals[s] += count + 0.01
        table = {(t, s): math.exp(digamma(n + 0.01) - digamma(totals[s])) for (t, s), n in counts.items()}
        tension = min(max(tension + slope / curvature, 0.1), 10) if curvature > 1e-9 else tension
    return table, tension


def assert_best(chosen, pairs, scores):
    """Rounding may part equals, so the chosen link is compared by its score."""
    assert chosen.lengths.tolist() == [len(target) for _, target in pairs]
    for n, (source, target) in enumerate(pairs):
        for j, i in enumerate(chosen[n]):
            link_scores = scores(source, target, j)
            assert link_scores[i + 1] == pytest.approx(max(link_scores), rel=1e-4, abs=0)


@given(bitexts, st.integers(0, 3))
def test_diagonal_model_equals_naive(pairs, iterations):
    table, tension = naive_diagonal(pairs, iterations)
    model = diagonal.DiagonalModel.fit(Pairs.of(*sides(pairs), EMPTY), iterations)
    cells = zip(model.pairs.cells.rows.tolist(), model.pairs.cells.tokens.tolist(), strict=True)
    assert dict(zip(cells, model.probabilities, strict=True)) == pytest.approx(table, rel=1e-4, abs=0)
    assert model.tension == pytest.approx(tension, rel=1e-4)
    chosen = diagonal.best_alignment(*sides(pairs), iterations)
    assert_best(chosen, pairs, lambda *word: joint(table, tension, *word))


@given(bitexts, st.integers(0, 3))
def test_without_the_diagonal_it_is_model1(pairs, iterations):
    table = naive.model1(pairs, iterations, EMPTY)
    chosen = diagonal.best_alignment(*sides(pairs), iterations, diagonal=False)
    assert_best(chosen, pairs, lambda source, target, j: [table[target[j], s] for s in [EMPTY, *source]])


def naive_grow(forward, reverse):
    links = forward & reverse

    def free(link):
        return [all(link[side] != other[side] for other in links) for side in (0, 1)]

    size = None
    while size != len(links):
        size = len(links)
        for i, j in sorted(forward | reverse):
            if any(free((i, j))) and any(abs(i - k) <= 1 and abs(j - m) <= 1 for k, m in links):
                links.add((i, j))
    for link in sorted(forward) + sorted(reverse):
        if all(free(link)):
            links.add(link)
    return links


@st.composite
def directions(draw):
    n, m = draw(st.integers(0, 8)), draw(st.integers(0, 8))
    return [draw(st.lists(st.integers(-1, a - 1), min_size=b, max_size=b)) for a, b in [(n, m), (m, n)]]


@pytest.mark.parametrize(
    ("heuristic", "twin"),
    [("grow-diag-final-and", naive_grow), ("intersection", set.intersection), ("union", set.union)],
)
@given(st.lists(directions(), max_size=8))
def test_symmetrisation_equals_naive(heuristic, twin, pairs):
    expected = [
        twin(
            {(i, j) for j, i in enumerate(forward) if i >= 0},
            {(i, j) for i, j in enumerate(reverse) if j >= 0},
        )
        for forward, reverse in pairs
    ]
    links = symmetrise(*sides(pairs), heuristic)
    assert links.tolist() == list(map(sorted, expected))
    assert (links.offsets.dtype, links.source.dtype, links.target.dtype) == (np.int64, np.int32, np.int32)


def cipher(count, length, words=200):
    """A language, and another that renames its words and swaps each two neighbours."""
    rng = random.Random(0)
    rows = [rng.sample(range(words), length) for _ in range(count)]
    source = [" ".join(f"s{word}" for word in row) for row in rows]
    return source, [" ".join(f"t{row[j ^ 1]}" for j in range(length)) for row in rows]


@pytest.mark.parametrize("direction", ["symmetric", "forward", "reverse"])
@pytest.mark.parametrize("settings", [{}, {"diagonal": False}, {"iterations": None}])
def test_finds_the_true_links(direction, settings):
    assert align(*cipher(400, 8), direction, **settings) == [[(i, i ^ 1) for i in range(8)]] * 400


def test_a_direction_links_its_words_once():
    source, target = ["potato", "red potato", "red"], ["pomme terre", "pomme terre rouge", "rouge"]
    assert align(source, target, "forward")[0] == [(0, 0), (0, 1)]
    assert align(target, source, "reverse")[0] == [(0, 0), (1, 0)]
    assert len(align(source, target, "reverse")[0]) == 1


def test_threads_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    source, target = (Ragged.of([rng.zipf(1.5, rng.integers(20)) % 300 for _ in range(500)]) for _ in "st")
    monkeypatch.setattr(launch, "_WORTH_A_THREAD", 1)
    launch._pool()  # It keeps the size that it is made with.
    results = []
    for threads in 1, 5:
        monkeypatch.setattr(launch, "THREADS", threads)
        model = diagonal.DiagonalModel.fit(Pairs.of(source, target, 300), 3)
        links = symmetrise(diagonal.best_alignment(source, target), diagonal.best_alignment(target, source))
        results.append((model.probabilities.tolist(), model.tension, links.tolist()))
    assert results[0] == results[1]


def test_a_very_long_pair():
    """The prior is spread so thin that some words fall to the empty word."""
    source, target = cipher(625, 8)
    links = align([*source, " ".join(source)], [*target, " ".join(target)])
    assert len(links[-1]) > 4000 and np.mean([j == i ^ 1 for i, j in links[-1]]) > 0.99


def test_empty_sentences():
    assert align([], []) == []
    assert align([""], [" "]) == [[]]
    assert align(["a", ""], ["", ""]) == [[], []]
    assert align(["", "a", "b", "a"], ["x", "y", "", "y"]) == [[], [(0, 0)], [], [(0, 0)]]


@pytest.mark.parametrize(
    ("written", "tokens"),
    [
        ("red house , big", [[0], [1], [2], [3]]),
        ("  Red\thouse  ,\t big ", [[0], [1], [2], [3]]),
        ("red house, big", [[0], [1], [1], [2]]),
        ("red\xa0house , big", [[0], [0], [1], [2]]),
        ("r@@ ed ho@@ u@@ se@@ , big", [[0, 1], [2, 3, 4], [5], [6]]),
        ("▁red ▁hou se , ▁big", [[0], [1, 2], [3], [4]]),
        ("red &quot; &amp; big", [[0], [1], [2], [3]]),
        ("red &@@ quot@@ ; , big", [[0], [1, 2, 3], [4], [5]]),
        ('red <a href="x"> , big', [[0], [1, 2], [3], [4]]),
    ],
)
def test_positions_count_the_written_tokens(written, tokens):
    """Each line has four words, and with nothing learnt each links to its like on the diagonal."""
    expected = sorted((token, word) for word, word_tokens in enumerate(tokens) for token in word_tokens)
    many, others = [written] * 10, ["w x y z"] * 10  # Pieces are merged only in a text that is all in pieces.
    assert align(["a", *many], ["b", *others], iterations=0)[1] == expected
    assert align(others, many, iterations=0)[0] == sorted(link[::-1] for link in expected)


def test_words_of_one_token_give_one_link():
    assert align(["yes, no."], ["oui, non."], iterations=0) == [[(0, 0), (1, 1)]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"direction": "both"}, "one of symmetric, forward, reverse"),
        ({"heuristic": "grow"}, "one of grow-diag-final-and"),
        ({"iterations": -1}, "from 0 up"),
        ({"target": ["x", "y"]}, "the target, line 2: the source ends after 1"),
        ({"target": [["x"]]}, "the target, line 1: this is a list"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        align(**{"source": ["a"], "target": ["x"]} | arguments)


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main(["smt", "align", *map(str, arguments)])
    return end.value.code


def test_command(write, capsys, tmp_path):
    source, target = cipher(300, 4, words=50)
    files = write("s", "\n".join(["", *source, "s1"])), write("t", "\n".join(["t1", *target, "t1"]))
    expected = "\n" + "0-1 1-0 2-3 3-2\n" * 300 + "0-0\n"
    assert run(*files) == 0
    assert capsys.readouterr().out == expected
    assert run(*files, "--direction", "reverse", "--no-diagonal", "--output", tmp_path / "links.gz") == 0
    assert gzip.decompress((tmp_path / "links.gz").read_bytes()).decode() == expected
    assert run(write("none", ""), write("nothing", "")) == 0
    assert capsys.readouterr().out == ""


def test_command_names_both_files(write, capsys, tmp_path):
    assert run(write("long.fr", "a\nb\n"), write("short.en", "x\n"), "--output", tmp_path / "links") == 1
    error = capsys.readouterr().err
    assert "long.fr, line 2" in error and "short.en" in error and not (tmp_path / "links").exists()
