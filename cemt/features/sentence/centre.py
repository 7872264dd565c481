"""The centre hypothesis: the one with the least mean edit distance to its list, the first on a tie."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.ops import centre_distances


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
    totals, to_centre, to_top = centre_distances(words, lists.offsets, context.device)
    mean = totals / lists.spread(lists.lengths)
    unit = lists.spread(lists.mean(words.lengths) + 1)
    return {
        "centre_distance": to_centre / unit,
        "centre_radius": lists.spread(lists.min(mean)) / unit,
        "centre_mean_distance": mean / unit,
        "centre_top_distance": to_top / unit,
    }
