"""IBM Model 1 in both directions."""

import numpy as np

from cemt.features.context import Context
from cemt.features.lexicon import COVERED, backward_scores, forward_best, forward_logprobs, support
from cemt.features.registry import Columns, family


@family(
    "sentence",
    "source_target",
    {
        "model1_forward": "log P(hypothesis | source), for each word",
        "model1_backward": "log P(source | hypothesis), for each source word",
        "model1_forward_best": "the mean log-probability of a word given its best source word",
        "model1_target_covered": f"the share of the words that some source word gives with {COVERED} or more",
        "model1_source_covered": f"the share of the source words that some word gives with {COVERED} or more",
        "model1_target_support": "the words' mean log of how much likelier the source makes them",
        "model1_source_support": "the same for the source's words, given the hypothesis",
    },
    needs=["resources"],
)
def model1(context: Context) -> Columns:
    words = context.batch.hypotheses
    backward, covered, source_support = backward_scores(context)
    return {
        "model1_forward": words.mean(forward_logprobs(context)),
        "model1_backward": backward,
        "model1_forward_best": words.mean(forward_best(context)),
        "model1_target_covered": words.mean(forward_best(context) >= np.log(COVERED)),
        "model1_source_covered": covered,
        "model1_target_support": words.mean(support(context)),
        "model1_source_support": source_support,
    }
