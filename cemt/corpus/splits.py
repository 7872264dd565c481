"""Dividing source sentences into training, validation and test data. Identical sources stay together."""

from dataclasses import dataclass

import numpy as np

from cemt.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """Masks over the lists, for training, validation and test."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


def blocks(sources: np.ndarray, count: int) -> np.ndarray:
    """Assign each list to one of `count` contiguous blocks of sources.

    `sources` numbers the distinct sources as they appear.
    """
    return sources.astype(np.int64) * count // (sources.max() + 1)


def _draw(sources: np.ndarray, pool: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return pool & np.isin(sources, rng.permutation(np.unique(sources[pool]))[: max(count, 1)])


def complete(sources: np.ndarray, split: Split, seed: int, *, test: bool = True) -> Split:
    """Fill an empty validation or test split with a seeded tenth of the training sources.

    A source that is given for two splits is kept only in the later one.
    """
    val = split.val & ~np.isin(sources, sources[split.test])
    train = split.train & ~np.isin(sources, sources[val | split.test])
    if not train.any() or val.any() != split.val.any():
        raise InputError("All sources of one split are in another too. Give each split sentences of its own.")
    rng = np.random.default_rng(seed)
    tenth = round(len(np.unique(sources[train])) / 10)
    held_out = _draw(sources, train, tenth, rng) if test and not split.test.any() else split.test
    val = val if val.any() else _draw(sources, train & ~held_out, tenth, rng)
    train = train & ~held_out & ~val
    if not train.any():
        raise InputError(
            f"{sources.max() + 1} different source sentences are too few to train, "
            "validate and test on. Give a few hundred."
        )
    return Split(train, val, held_out)


def folds(
    sources: np.ndarray, split: Split, count: int, seed: int, labelled: np.ndarray | bool = True
) -> list[Split]:
    """The splits of a cross-validation over `count` contiguous blocks with equally many labelled sources."""
    block = np.full(len(sources), -1)
    labelled_ranks = np.maximum(np.cumsum(np.bincount(sources, split.train & labelled) > 0) - 1, 0)
    block[split.train] = blocks(labelled_ranks[sources[split.train]], count)
    if len(np.unique(block[split.train])) < count:
        raise InputError(f"There are fewer different source sentences than {count} folds. Lower data.folds.")
    return [complete(sources, Split(split.train, split.val, block == fold), seed) for fold in range(count)]
