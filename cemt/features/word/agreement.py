"""Agreement with the list's other translations of a word's source word."""

from cemt.features.agreement import choices, top_agreements
from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "word",
    "source_target",
    {
        "agreement_top": "the share of the top three hypotheses with the word at the same source position",
        "agreement_share": "the word's share of all that the list aligns to its source position",
        "agreement_majority": "1 if no other word is aligned to its source position more often",
        "agreement_entropy": "the entropy of the list's words at the word's source position",
        "agreement_variety": "the log of how many different words the list has at its source position",
    },
    needs=["list", "resources"],
    uses=["alignment"],
)
def agreement(context: Context) -> Columns:
    columns = {f"agreement_{name}": values for name, values in choices(context).items()}
    return columns | {"agreement_top": top_agreements(context)}
