"""Which words a sentence has. A network learns how well those with each word did."""

import numpy as np

from cemt.features.context import Context
from cemt.features.identities import spellings
from cemt.features.registry import Columns, Kind, family
from cemt.ops import Ragged
from cemt.ops.launch import kernel
from cemt.ops.ragged import Rows, row_of

_WIDTH = 40  # words; a longer sentence gives so many, evenly spaced


@kernel
def _fill(sentences: Rows, identities: np.ndarray, bags: np.ndarray) -> None:
    for n in range(len(bags)):
        words = row_of(sentences, n)
        for slot in range(min(len(words), _WIDTH)):
            bags[n, slot] = identities[words[slot * max(len(words), _WIDTH) // _WIDTH]]


def _bags(context: Context, sentences: Ragged) -> np.ndarray:
    """Return the identities of each sentence's words, as [sentences, _WIDTH] padded with 0."""
    bags = np.zeros((len(sentences), _WIDTH), np.int32)
    _fill(sentences.arrays, spellings(context).astype(np.int32), bags)
    return bags


@family("sentence", "target", {"target_words": "its words"}, kind=Kind.BAG)
def target_words(context: Context) -> Columns:
    return {"target_words": _bags(context, context.batch.hypotheses)}


@family("sentence", "source", {"source_words": "the source's words"}, kind=Kind.BAG)
def source_words(context: Context) -> Columns:
    return {"source_words": _bags(context, context.source)[context.batch.lists.rows]}
