"""Agreement with each of several systems, some of which are better witnesses than others."""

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
    lists, words, columns = context.batch.lists, context.batch.hypotheses, {}
    ngrams = np.maximum(words.lengths[:, None] - np.arange(_ORDERS), 1)
    for name, own in by_system(context).items():
        witness = lists.offsets[:-1] + lists.min(
            np.where(own, lists.positions, lists.spread(lists.lengths - 1))
        ).astype(np.int64)
        matches = clipped_matches(
            words, lists.offsets, words.take(witness), np.arange(len(lists) + 1), _ORDERS
        )
        counted = lists.spread(own[witness]) & ~own
        columns[f"precision.{name}"] = (matches / ngrams).mean(1) * counted
        columns[f"recall.{name}"] = (matches / ngrams[lists.spread(witness)]).mean(1) * counted
    return columns
