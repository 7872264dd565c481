"""Edit distance beside RapidFuzz, from words in memory.

RapidFuzz gets its fastest input, strings with a small character for each word, and counts with the fastest
of its calls that give the result, on one thread or on all.
"""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from corpora import news, news_lists, read
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist, cpdist
from timing import data_folder, row, timed

from cemt.corpus import Vocabulary
from cemt.ops import Ragged, align, list_edit_distances, pairwise_edit_distance
from cemt.ops.launch import THREADS
from cemt.ops.ragged import offsets_of
from cemt.smt import System

Lists = list[list[list[str]]]
_OPTIONS = {"scorer": Levenshtein.distance, "dtype": np.int32}


def as_ids(lists: Lists) -> Ragged:
    """Return all the hypotheses as word ids, for cemt."""
    words = Vocabulary()
    return Ragged.of([words.add(sentence) for hypotheses in lists for sentence in hypotheses])


def as_strings(lists: Lists) -> list[list[str]]:
    """Return each hypothesis as a string with a character for each word, for RapidFuzz."""
    return [
        ["".join(map(chr, words.add(h))) for h in hypotheses]
        for hypotheses in lists
        for words in [Vocabulary()]
    ]


def fastest(*calls: Callable[[int], object]) -> tuple[float, np.ndarray]:
    """Return the time and the result of the fastest call, on one thread or on all."""
    runs = [timed(partial(work, workers)) for work, workers in product(calls, {1, THREADS})]
    seconds, result = min(runs, key=lambda run: run[0])
    return seconds, np.concatenate(result, axis=None)


def all_pairs(name: str, lists: Lists) -> None:
    """Time the distances between all hypotheses of each list."""
    strings, sizes = as_strings(lists), list(map(len, lists))
    calls = [lambda workers: [cdist(group, group, workers=workers, **_OPTIONS) for group in strings]]
    if max(sizes) <= 10:
        sides = list(zip(*(pair for group in strings for pair in product(group, group)), strict=True))
        calls.append(lambda workers: [cpdist(*sides, workers=workers, **_OPTIONS)])
    theirs, expected = fastest(*calls)
    ours, actual = timed(partial(list_edit_distances, as_ids(lists), offsets_of(sizes)))
    assert np.array_equal(actual.tokens, expected)
    row(f"All-pairs edit distance, {name}", "RapidFuzz", theirs, ours)
    if max(sizes) >= 100:
        arrays = [as_ids([hypotheses]).arrays for hypotheses in lists]
        ours, matrices = timed(lambda: [pairwise_edit_distance(*each) for each in arrays])
        assert np.array_equal(np.concatenate(matrices, axis=None), expected)
        row("The same by `pairwise_edit_distance`, a list at a time", "RapidFuzz", theirs, ours)


def with_references(name: str, lists: Lists, references: list[list[str]]) -> None:
    """Time the alignment of each hypothesis with its reference.

    Unlike RapidFuzz, cemt also finds one with the most matches among the alignments of least cost.
    """
    strings = as_strings([[reference, *group] for reference, group in zip(references, lists, strict=True)])
    sides = list(zip(*((h, group[0]) for group in strings for h in group[1:]), strict=True))
    theirs, expected = fastest(
        lambda workers: [cdist(group[1:], group[:1], workers=workers, **_OPTIONS) for group in strings],
        lambda workers: [cdist(group[:1], group[1:], workers=workers, **_OPTIONS) for group in strings],
        lambda workers: [cpdist(*sides, workers=workers, **_OPTIONS)],
    )
    ids, rows = as_ids([*lists, references]), np.repeat(np.arange(len(lists)), list(map(len, lists)))
    pairs = np.stack([np.arange(len(rows)), len(rows) + rows])
    ours, actual = timed(partial(align, ids, ids, pairs))
    assert np.array_equal(actual.distance, expected)
    row(f"Alignment with references, {name}", "RapidFuzz, the distances alone", theirs, ours)
    theirs, edits = timed(lambda: list(map(Levenshtein.editops, *sides)))
    assert list(map(len, edits)) == expected.tolist()
    row("The same", "RapidFuzz `editops`", theirs, ours)


def caption_lists() -> Lists:
    """Return long lists of short sentences, from cemt's translation system."""
    folder = data_folder() / "multi30k-fr-en"
    system = System.train(folder / "train.fr.gz", folder / "train.en.gz")
    return [
        [h.text.split() for h in hypotheses]
        for hypotheses in system.nbest(read(folder / "val.fr")[:100], 1000)
    ]


def edit_distance(scratch: Path) -> None:
    """Time both kinds of work on lists of several sizes."""
    lists, references = news_lists(), [line.split() for line in read(news() / "reference.en")]
    captions = caption_lists()
    all_pairs("1,000-best captions", captions)
    all_pairs("100-best captions", [hypotheses[:100] for hypotheses in captions])
    for size in 300, 100, 10, 5:
        all_pairs(f"{size}-best news", [hypotheses[:size] for hypotheses in lists])
    for size in 300, 10, 1:
        with_references(f"{size}-best news", [hypotheses[:size] for hypotheses in lists], references)
