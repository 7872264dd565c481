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
from cemt.ops import Ragged, align, list_edit_distances
from cemt.ops.launch import THREADS
from cemt.ops.ragged import offsets_of
from cemt.smt import System

Lists = list[list[list[str]]]
_OPTIONS = {"scorer": Levenshtein.distance, "dtype": np.int32}


def as_ids(lists: Lists) -> Ragged:
    words = Vocabulary()
    return Ragged.of([words.add(sentence) for own in lists for sentence in own])


def as_strings(lists: Lists) -> list[list[str]]:
    return [["".join(map(chr, words.add(h))) for h in own] for own in lists for words in [Vocabulary()]]


def fastest(*calls: Callable[[int], object]) -> tuple[float, np.ndarray]:
    runs = [timed(partial(own, workers), 3) for own, workers in product(calls, {1, THREADS})]
    seconds, result = min(runs, key=lambda run: run[0])
    return seconds, np.concatenate(result, axis=None)


def all_pairs(name: str, lists: Lists) -> None:
    strings, sizes = as_strings(lists), list(map(len, lists))
    calls = [lambda workers: [cdist(own, own, workers=workers, **_OPTIONS) for own in strings]]
    if max(sizes) <= 10:
        sides = list(zip(*(pair for own in strings for pair in product(own, own)), strict=True))
        calls.append(lambda workers: [cpdist(*sides, workers=workers, **_OPTIONS)])
    theirs, expected = fastest(*calls)
    ours, found = timed(partial(list_edit_distances, as_ids(lists), offsets_of(sizes)), 3)
    assert np.array_equal(found.tokens, expected)
    row(f"All-pairs edit distance, {name}", "RapidFuzz", theirs, ours)


def with_references(name: str, lists: Lists, references: list[list[str]]) -> None:
    """cemt also finds, among the alignments of least cost, one with the most matches."""
    strings = as_strings([[reference, *own] for reference, own in zip(references, lists, strict=True)])
    sides = list(zip(*((h, own[0]) for own in strings for h in own[1:]), strict=True))
    theirs, expected = fastest(
        lambda workers: [cdist(own[1:], own[:1], workers=workers, **_OPTIONS) for own in strings],
        lambda workers: [cdist(own[:1], own[1:], workers=workers, **_OPTIONS) for own in strings],
        lambda workers: [cpdist(*sides, workers=workers, **_OPTIONS)],
    )
    ids, rows = as_ids([*lists, references]), np.repeat(np.arange(len(lists)), list(map(len, lists)))
    pairs = np.stack([np.arange(len(rows)), len(rows) + rows])
    ours, found = timed(partial(align, ids, ids, pairs), 3)
    assert np.array_equal(found.distance, expected)
    row(f"Alignment with references, {name}", "RapidFuzz, the distances alone", theirs, ours)
    theirs, edits = timed(lambda: list(map(Levenshtein.editops, *sides)), 3)
    assert list(map(len, edits)) == expected.tolist()
    row("The same", "RapidFuzz `editops`", theirs, ours)


def caption_lists() -> Lists:
    """Deep lists of short sentences, from cemt's own translation system."""
    folder = data_folder() / "multi30k-fr-en"
    system = System.train(folder / "train.fr.gz", folder / "train.en.gz")
    return [[h.text.split() for h in own] for own in system.nbest(read(folder / "val.fr")[:100], 1000)]


def edit_distance(scratch: Path) -> None:
    lists, references = news_lists(), [line.split() for line in read(news() / "reference.en")]
    all_pairs("1,000-best captions", caption_lists())
    for size in 300, 100, 10, 5:
        all_pairs(f"{size}-best news", [own[:size] for own in lists])
    for size in 300, 10, 1:
        with_references(f"{size}-best news", [own[:size] for own in lists], references)
