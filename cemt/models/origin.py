"""What a model remembers of its training data, so that it is not tested or used amiss."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.checks import Languages
from cemt.checks.identification.identifier import main_language
from cemt.corpus import Batch
from cemt.features.identities import identify, sequences
from cemt.files.paths import File
from cemt.resources import LanguageModel, Resources
from cemt.resources.kneser_ney import MARKERS

_LINES = 15  # of common words, which a language is identified from


def fingerprints(batch: Batch) -> np.ndarray:
    """Return a hash of each list's source words, or without a source of its first hypothesis'."""
    words = batch.hypotheses.take(batch.list_offsets[:-1]) if batch.source is None else batch.source
    return sequences(words, batch.vocabulary.cached(identify)[words.tokens])


def languages_of(resources: Resources) -> Languages:
    """Identify the languages from the language models' commonest words, for a model before format 3."""

    def language(model: LanguageModel | None) -> str | None:
        if model is None:
            return None
        ranked = np.argsort(-model.logprobs[len(MARKERS) : len(model.vocabulary)], kind="stable")
        words = model.vocabulary.to_arrow().take(len(MARKERS) + ranked[: _LINES * 20]).to_pylist()
        return main_language(pa.array([" ".join(words[line::_LINES]) for line in range(_LINES)]))

    return Languages(language(resources.source_lm), language(resources.target_lm))


def system_names(files: Sequence[File]) -> list[str]:
    """Return what tells several systems' files apart: `a` and `b` for dev/a.en and dev/b.en."""
    if len(files) < 2:
        return []
    paths = [str(Path(file).absolute()) for file in files]
    start = len(os.path.commonprefix(paths))  # noqa: RUF071
    end = len(os.path.commonprefix([path[::-1] for path in paths]))  # noqa: RUF071
    return [path[start : len(path) - end] for path in paths]
