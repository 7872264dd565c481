"""The paper's basic syntax check."""

from cemt.features.brackets import target_matching
from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "word",
    "target",
    {
        "is_unmatched": "1 if it is or has a bracket or quotation mark with no partner",
        "sentence_unmatched": "1 if its hypothesis has such a mark",
    },
)
def brackets(context: Context) -> Columns:
    matching = target_matching(context)
    return {
        "is_unmatched": matching.words,
        "sentence_unmatched": context.batch.hypotheses.spread(matching.unmatched.sum(0) > 0),
    }
