"""Each kernel against its naive twin, on the CPU and, where there is a GPU, on CUDA."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cemt.ops import (
    Ragged,
    align,
    centre_distances,
    list_edit_distances,
    pairwise_edit_distance,
    resolve_device,
    train_model1,
)
from support import naive

words = st.integers(0, 3)
lengths = st.integers(0, 6) | st.sampled_from([63, 64, 65, 127, 128, 129])
sentences = lengths.flatmap(lambda n: st.lists(words, min_size=n, max_size=n))
short = st.lists(st.integers(0, 5), max_size=6)


@st.composite
def nbest_lists(draw):
    """Small edits of one sentence, which share starts and ends as real lists do, and a few strangers."""
    base = draw(sentences)
    edits = draw(st.lists(st.tuples(st.integers(0, len(base)), st.integers(0, 2), short), max_size=3))
    return [base[:at] + new + base[at + cut :] for at, cut, new in edits] + draw(
        st.lists(sentences, max_size=2)
    )


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and resolve_device("auto") != "cuda":
        pytest.skip("no GPU; test_cuda.py runs the kernels in the simulator")
    return request.param


@given(lists=st.lists(nbest_lists(), max_size=2))
@example(lists=[])
@example(lists=[[], [[]], [[], []]])
@example(lists=[[[1] * 64, [1] * 65, [2] + [1] * 63, [1, 2] * 65, []]])
def test_edit_distances_within_lists(device, lists):
    hypotheses = Ragged.of([hypothesis for nbest in lists for hypothesis in nbest])
    result = list_edit_distances(hypotheses, np.cumsum([0, *map(len, lists)]), device)
    expected = [[naive.edit_distance(a, b) for a in nbest for b in nbest] for nbest in lists]
    assert [result[n].tolist() for n in range(len(lists))] == expected
    matrices = [
        np.reshape(flat, (len(nbest), -1)) for flat, nbest in zip(expected, lists, strict=True) if nbest
    ]
    summaries = [[matrix.sum(0), matrix[matrix.sum(0).argmin()], matrix[0]] for matrix in matrices]
    actual = centre_distances(hypotheses, np.cumsum([0, *map(len, lists)]), device)
    np.testing.assert_array_equal(actual, np.hstack([np.empty((3, 0)), *summaries]))


def test_edit_distance_of_no_sentences(device):
    assert pairwise_edit_distance([], [0], device).shape == (0, 0)


@given(hypotheses=nbest_lists(), references=st.lists(sentences, min_size=1, max_size=2))
@example(hypotheses=[], references=[[]])
@example(hypotheses=[[], [1]], references=[[], [1]])
@example(hypotheses=[[1, 2], [1, 1], [2, 1, 2]], references=[[2, 1], [1]])
@example(hypotheses=[[1, 2] * 33], references=[[2, 1, 1] * 22])
def test_alignments(device, hypotheses, references):
    pairs = [(h, r) for r in range(len(references)) for h in range(len(hypotheses))]
    result = align(Ragged.of(hypotheses), Ragged.of(references), np.reshape(pairs, (-1, 2)).T, device)
    actual = [(result.distance[n], result.matches[n], result.matched[n].tolist()) for n in range(len(pairs))]
    assert actual == [naive.align(hypotheses[h], references[r]) for h, r in pairs]


@given(
    pairs=st.lists(st.tuples(short, short), max_size=5),
    iterations=st.integers(0, 3),
    empty=st.sampled_from([None, 9]),
)
@example(pairs=[], iterations=2, empty=9)
@example(pairs=[([], [1]), ([1], [])], iterations=2, empty=None)
@example(pairs=[([1, 2, 3] * 22, [1, 4] * 33), ([1], [4]), ([], [2])], iterations=2, empty=9)
def test_model1(device, pairs, iterations, empty):
    source, target = Ragged.of([s for s, _ in pairs]), Ragged.of([t for _, t in pairs])
    table = train_model1(source, target, iterations, empty_word=empty, device=device)
    expected = naive.model1(pairs, iterations, empty)
    targets, sources = np.divmod(np.arange(100, dtype=np.int32), 10)
    assert table.lookup(targets, sources) == pytest.approx(
        [expected.get(cell, 0) for cell in zip(targets, sources, strict=True)]
    )


def test_large_inputs_agree_with_small_ones(device):
    """Large enough for several threads, several sets of lanes, and a GPU's grid to stride."""
    rng = np.random.default_rng(0)
    rows = [rng.integers(0, 5, rng.integers(0, 90)).tolist() for _ in range(1600)]
    first, second = Ragged.of(rows[:800]), Ragged.of(rows[800:])
    aligned = align(first, second, device=device)
    matrices = list_edit_distances(Ragged.of(rows), [0, 700, 1600], device)
    for i, j in rng.integers(0, 700, (40, 2)):
        assert matrices[0][i * 700 + j] == naive.edit_distance(rows[i], rows[j])
        assert matrices[1][i * 900 + j] == naive.edit_distance(rows[700 + i], rows[700 + j])
        assert aligned.matched[i].tolist() == naive.align(rows[i], rows[800 + i])[2]
    table = train_model1(first, second, 2, empty_word=5, device=device)
    cells, expected = zip(
        *naive.model1(list(zip(rows[:800], rows[800:], strict=True)), 2, 5).items(), strict=True
    )
    assert table.lookup(*np.array(cells, np.int32).T) == pytest.approx(expected)


def test_a_very_long_pair_among_short_ones(device):
    """Its table leaves room for no other lane."""
    long = list(range(2100))
    hypotheses, references = Ragged.of([[1, 2], long, long[1:], []]), Ragged.of([[2], long[5:], [7], long])
    result = align(hypotheses, references, device=device)
    assert result.distance.tolist() == [1, 5, 2098, 2100] and result.matches.tolist() == [1, 2095, 1, 0]
