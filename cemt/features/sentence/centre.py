"""The centre hypothesis: the one with the least mean edit distance to its list, the first on a tie."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.ops import list_edit_distances
from cemt.ops.ragged import offsets_of


@family(
    "sentence",
    "target",
    {
        "centre_distance": "the edit distance to the centre hypothesis, over the mean length plus one",
        "centre_radius": "the centre's mean edit distance to the list, over the mean length plus one",
        "centre_mean_distance": "the mean edit distance to the list, over the mean length plus one",
        "centre_top_distance": "the edit distance to the first hypothesis, over the mean length plus one",
    },
    needs=["list"],
)
def centre(context: Context) -> Columns:
    lists, words = context.batch.lists, context.batch.hypotheses
    distances = list_edit_distances(words, lists.offsets, context.device).tokens
    sizes = lists.spread(lists.lengths)
    rows = offsets_of(sizes)  # each hypothesis' row of its list's matrix
    mean = np.add.reduceat(distances, rows[:-1], dtype=np.int32) / sizes
    least = lists.spread(lists.min(mean))
    centres = lists.spread(lists.min(np.where(mean == least, lists.positions, sizes))).astype(np.int64)
    unit = lists.spread(lists.mean(words.lengths) + 1)
    return {
        "centre_distance": distances[rows[:-1] + centres] / unit,
        "centre_radius": least / unit,
        "centre_mean_distance": mean / unit,
        "centre_top_distance": distances[rows[:-1]] / unit,
    }
