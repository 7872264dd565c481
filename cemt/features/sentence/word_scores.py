"""Statistics of the user's own numbers for each word."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.scores import named_word_scores


@family(
    "sentence",
    "target",
    {
        "word_score_mean.*": "the mean of one of your numbers for the words",
        "word_score_min.*": "its lowest value",
        "word_score_max.*": "its highest value",
    },
    needs=["word_scores"],
)
def word_scores(context: Context) -> Columns:
    words = context.batch.hypotheses
    return {
        f"word_score_{statistic}.{name}": summarise(values)
        for statistic, summarise in (("mean", words.mean), ("min", words.min), ("max", words.max))
        for name, values in named_word_scores(context).items()
    }
