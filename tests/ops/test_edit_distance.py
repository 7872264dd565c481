"""All-pairs edit distance against RapidFuzz."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from cemt.corpus import Files, Tokenizer, read_batches
from cemt.errors import InputError
from cemt.ops import Ragged, align, pairwise_edit_distance, resolve_device


def check(sentences):
    distances = pairwise_edit_distance(*Ragged.of(sentences).arrays)
    assert distances.dtype == np.int32
    np.testing.assert_array_equal(distances, cdist(sentences, sentences, scorer=Levenshtein.distance))


@given(st.lists(st.lists(st.integers(0, 3) | st.just(2**31 - 1), max_size=8), min_size=1, max_size=6))
def test_short_sentences(sentences):
    check(sentences)


sizes = st.sampled_from([1, 2, 31, 32, 33, 63, 64, 65, 128, 129, 200])


@given(size=sizes, length=sizes, words=st.sampled_from([2, 5, 2000]), seed=st.integers(0, 1000))
def test_lists_across_64_words_and_64_hypotheses(size, length, words, seed):
    """Each hypothesis is an earlier one with a stretch rewritten, so they share starts and ends."""
    rng = random.Random(seed)
    sentences = [rng.choices(range(words), k=length)]
    while len(sentences) < size:
        old = rng.choice(sentences)
        at = rng.randint(0, len(old))
        sentences.append(
            old[:at] + rng.choices(range(words), k=rng.randrange(4)) + old[at + rng.randrange(4) :]
        )
    check(sentences)


@pytest.mark.parametrize("length", [3, 32, 33])
def test_many_short_hypotheses_with_nothing_to_trim(length):
    rng = random.Random(length)
    check([rng.choices(range(3), k=rng.choice([0, length - 1, length])) for _ in range(300)])


def test_real_lists(data):
    for batch in read_batches(Files(data / "newstest2010-fr-en/nbest.gz"), Tokenizer("none")):
        for start, stop in pairwise(batch.list_offsets):
            check([batch.hypotheses[h].tolist() for h in range(start, stop)])


def test_negative_ids():
    assert pairwise_edit_distance([-7, 2, -1, 2], [0, 2, 4]).tolist() == [[0, 1], [1, 0]]


def test_offsets_may_cover_part_of_the_tokens():
    assert pairwise_edit_distance([9, 1, 2, 1, 9], [1, 3, 4]).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("offsets", [[], [0, 4], [-1, 3], [0, 2, 1, 3], [0.0, 3.0], [[0, 3]]])
def test_bad_offsets(offsets):
    with pytest.raises(InputError, match="Offsets must"):
        pairwise_edit_distance([1, 2, 3], offsets)


@pytest.mark.parametrize("tokens", [[0.5], ["a"], [[1]], [2**32]])
def test_bad_tokens(tokens):
    with pytest.raises(InputError, match="Token"):
        pairwise_edit_distance(tokens, [0, 1])


def test_cuda_without_a_gpu():
    if resolve_device("auto") == "cuda":
        pytest.skip("there is a GPU")
    with pytest.raises(InputError, match="The device is cuda, but"):
        pairwise_edit_distance([1], [0, 1], device="cuda")


def test_a_list_too_large_for_the_kept_scratch_space():
    rng = random.Random(0)
    check([rng.choices(range(5000), k=700) for _ in range(5)])
    check([[1, 2], [2]])


def test_threads_share_no_scratch_space():
    rng = random.Random(0)
    lists = [[rng.choices(range(9), k=rng.randrange(40)) for _ in range(200)] for _ in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, lists))


@pytest.mark.parametrize("length", [127, 128, 300])
@pytest.mark.parametrize("step", [1, 2**16])
def test_alignment_beyond_what_16_bits_hold(length, step):
    """Ids that differ only in their high bits, and tables with large cells."""
    rng = random.Random(length)
    sides = [[[step * rng.randrange(40) for _ in range(length)] for _ in range(3)] for _ in range(2)]
    assert align(*map(Ragged.of, sides)).distance.tolist() == list(map(Levenshtein.distance, *sides))
