"""Agreement with each of several systems, some of which are more reliable than others."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.scores import by_system
from cemt.ops.matching import clipped_matches

_ORDERS = 4


@family(
    "sentence",
    "target",
    {
        "precision.*": "the mean share of its 1- to 4-grams that another system has; 0 for its own",
        "recall.*": "the mean share of another system's 1- to 4-grams that it has; 0 for its own",
    },
    needs=["list", "systems"],
)
def overlaps(context: Context) -> Columns:
    lists, words = context.batch.lists, context.batch.hypotheses
    columns = {}
    ngrams = np.maximum(words.lengths[:, None] - np.arange(_ORDERS), 1)
    for name, is_system in by_system(context).items():
        # The system's translation in each list. Where it has none the last stands in, and is not counted.
        ranks = lists.min(np.where(is_system, lists.positions, lists.spread(lists.lengths - 1)))
        translations = lists.offsets[:-1] + ranks.astype(np.int64)
        matches = clipped_matches(
            words, lists.offsets, words.take(translations), np.arange(len(lists) + 1), _ORDERS
        )
        counted = lists.spread(is_system[translations]) & ~is_system
        columns[f"precision.{name}"] = (matches / ngrams).mean(1) * counted
        columns[f"recall.{name}"] = (matches / ngrams[lists.spread(translations)]).mean(1) * counted
    return columns
