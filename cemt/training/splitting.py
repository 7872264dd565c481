"""Dividing a run's lists into training, validation and test data, for the saved model and for each fold."""

from collections.abc import Iterable

import numpy as np

from cemt.console import say
from cemt.corpus.splits import Split, complete, folds
from cemt.training.config import Config


def splits_of(
    config: Config, sources: np.ndarray, corpus_of: np.ndarray, roles: np.ndarray, labelled: np.ndarray
) -> dict[str, Split]:
    """Return each fold's split by its name, and last that of the saved model, whose name is empty.

    Each corpus is divided by itself, so that each has validation and test data.

    Args:
        sources: for each list, a number that identical sources share.
        corpus_of: for each list, the index of its corpus.
        roles: for each list, the split whose files it is from.
        labelled: a mask of the lists that have labels, which the folds share evenly.
    """
    count, seed = config.data.folds, config.seed
    by_corpus = []
    for index in np.unique(corpus_of):
        lists = corpus_of == index
        numbers = np.unique(sources[lists], return_inverse=True)[1]
        given = Split(*(roles[lists] == role for role in ("train", "val", "test")))
        final = complete(numbers, given, seed, test=not count)
        by_corpus.append([*(folds(numbers, given, count, seed, labelled[lists]) if count else []), final])
    *held_out, final = (_joined(splits, sources, seed) for splits in zip(*by_corpus, strict=True))
    if dropped := int(((roles != "test") & ~(final.train | final.val | final.test)).sum()):
        say(f"{dropped:,} sentences are left out of one split, because a later split has the same source.")
    return {f"fold-{number}": split for number, split in enumerate(held_out, 1)} | {"": final}


def _joined(splits: Iterable[Split], sources: np.ndarray, seed: int) -> Split:
    """Join the corpora's splits. A source that two corpora put in different splits stays in the later one."""
    masks = zip(*((split.train, split.val, split.test) for split in splits), strict=True)
    return complete(sources, Split(*map(np.concatenate, masks)), seed, test=False)
