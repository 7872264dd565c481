"""Verifying that a saved system's arrays are consistent, since the search's kernels check no bounds."""

import numpy as np
import pyarrow as pa

from cemt.resources import LanguageModel
from cemt.resources.integrity import (
    check_array,
    check_ids,
    check_language_model,
    check_ngrams,
    check_offsets,
    require,
)
from cemt.smt.scores import ORIENTATION_SCORES, PHRASE_SCORES
from cemt.smt.spelling import Spelling
from cemt.smt.table import PhraseTable


def check_system(table: PhraseTable, lm: LanguageModel, spelling: Spelling, longest: int) -> None:
    """Raise ValueError unless the parts fit each other, with source phrases of at most `longest` words."""
    check_language_model(lm)
    what = "the spelling"
    vocabulary_size = len(spelling.forms)
    require(isinstance(spelling.forms, pa.StringArray), what)
    for flags in spelling.joins_previous, spelling.joins_next, spelling.capital_next:
        check_array(flags, np.bool_, (vocabulary_size,), what)
    check_array(spelling.exceptions, np.int64, (len(spelling.exceptions),), what)

    what = "the phrase table"
    phrases = table.phrases
    require(table.sources.order <= longest, what)
    check_ngrams(table.sources, len(table.vocabulary), what)
    check_offsets(table.offsets, len(table.sources.keys), len(phrases), what)
    check_ids(phrases.words, len(phrases), vocabulary_size, what)
    check_array(phrases.links, np.int16, phrases.words.tokens.shape, what)
    for values, names in (phrases.scores, PHRASE_SCORES), (phrases.orientations, ORIENTATION_SCORES):
        check_array(values, np.float32, (len(phrases), len(names)), what)
        require(np.isfinite(values), what)
