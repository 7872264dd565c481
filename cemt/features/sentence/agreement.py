"""Agreement with the list's other translations of each source word."""

from cemt.features.agreement import choices, link_frequencies, top_agreements
from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "sentence",
    "source_target",
    {
        "agreement_mean_frequency": "the mean share of the list with each word at the same source position",
        "agreement_min_frequency": "the lowest share of the list with a word at the same source position",
        "agreement_mean_top": "the mean share of the top three with each word at the same source position",
        "agreement_min_top": "the lowest share of the top three with a word at the same source position",
        "agreement_mean_share": "a word's mean share of all that the list aligns to its source position",
        "agreement_mean_majority": "the share of the words that are the commonest at their source position",
        "agreement_mean_entropy": "the mean entropy of the list's words at each word's source position",
        "agreement_mean_variety": "the mean log of the list's distinct words at a word's source position",
    },
    needs=["list", "resources"],
    uses=["alignment"],
)
def agreement(context: Context) -> Columns:
    words = context.batch.hypotheses
    support = {
        "frequency": link_frequencies(context),
        "top": top_agreements(context),
    }
    means = {
        f"agreement_mean_{name}": words.mean(values) for name, values in (support | choices(context)).items()
    }
    return means | {f"agreement_min_{name}": words.min(values) for name, values in support.items()}
