"""Agreement with the list's other translations of a word's source word."""

from cemt.features.agreement import choices, top_agreements
from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "word",
    "source_target",
    {
        "agreement_top": "the share of the top three hypotheses with the word at the same source position",
        "agreement_share": "its share of all the words that the list aligns to that position",
        "agreement_majority": "1 if no other word is aligned there more often",
        "agreement_entropy": "the entropy of the words aligned there",
        "agreement_variety": "the log of how many different ones there are",
    },
    needs=["list", "resources"],
    uses=["alignment"],
)
def agreement(context: Context) -> Columns:
    columns = {f"agreement_{name}": values for name, values in choices(context).items()}
    return columns | {"agreement_top": top_agreements(context)}
