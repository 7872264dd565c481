"""What a model remembers of its training data, so that it is not tested or used amiss."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cemt.corpus import Batch
from cemt.features.identities import identify, sequences
from cemt.files import File


def fingerprints(batch: Batch) -> np.ndarray:
    """A hash of each list's source words, or without a source of its first hypothesis'."""
    words = batch.hypotheses.take(batch.list_offsets[:-1]) if batch.source is None else batch.source
    return sequences(words, identify(batch.vocabulary)[words.tokens])


def system_names(files: Sequence[File]) -> list[str]:
    """What tells several systems' files apart: `a` and `b` for dev/a.en and dev/b.en."""
    if len(files) < 2:
        return []
    paths = [str(Path(file).absolute()) for file in files]
    start, end = len(os.path.commonprefix(paths)), len(os.path.commonprefix([own[::-1] for own in paths]))  # noqa: RUF071
    return [own[start : len(own) - end] for own in paths]
