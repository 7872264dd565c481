"""Whether a saved system's arrays fit each other, so that the search stays within them."""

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
from cemt.smt.scores import OF_ORIENTATIONS, OF_PHRASES
from cemt.smt.spelling import Spelling
from cemt.smt.table import PhraseTable


def check_parts(table: PhraseTable, lm: LanguageModel, spelling: Spelling, longest: int) -> None:
    """`longest` is the most words in a source phrase."""
    check_language_model(lm)
    words, what = len(spelling.forms), "the spelling"
    require(isinstance(spelling.forms, pa.StringArray), what)
    for flags in spelling.joins_previous, spelling.joins_next, spelling.capital_next:
        check_array(flags, np.bool_, (words,), what)
    check_array(spelling.exceptions, np.int64, (len(spelling.exceptions),), what)

    phrases, what = table.phrases, "the phrase table"
    require(table.sources.order <= longest, what)
    check_ngrams(table.sources, len(table.vocabulary), what)
    check_offsets(table.offsets, len(table.sources.keys), len(phrases), what)
    check_ids(phrases.words, len(phrases), words, what)
    check_array(phrases.links, np.int16, phrases.words.tokens.shape, what)
    for values, names in (phrases.scores, OF_PHRASES), (phrases.orientations, OF_ORIENTATIONS):
        check_array(values, np.float32, (len(phrases), len(names)), what)
        require(np.isfinite(values), what)
