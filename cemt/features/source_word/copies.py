"""Whether the hypothesis has a source word, or one spelled like it. This needs no dictionary."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.source_links import over_hypothesis, source_indices, source_rows
from cemt.features.spelling import all_similarities
from cemt.features.surface import occurrences_of
from cemt.ops import Ragged


@family(
    "source_word",
    "source_target",
    {
        "is_copied": "1 if the hypothesis has the word, at least as often as it has occurred so far",
        "copies_around": "how many of its two neighbours are copied",
        "cognate": "the word's highest similarity in spelling to a word of the hypothesis; 1 for a copy",
        "cognate_sentence": "the mean of cognate over the source",
    },
)
def copies(context: Context) -> Columns:
    rows, similarities = source_rows(context), all_similarities(context)
    cognate, _ = over_hypothesis(context, similarities)
    _, copy_count = over_hypothesis(context, Ragged(similarities.tokens // 1, similarities.offsets))
    occurrence = occurrences_of(context.source, len(context.batch.vocabulary))[0][source_indices(context)]
    copied = (copy_count >= occurrence).astype(np.int8)
    return {
        "is_copied": copied,
        "copies_around": rows.previous(copied, 0) + rows.next(copied, 0),
        "cognate": cognate,
        "cognate_sentence": rows.spread_mean(cognate),
    }
