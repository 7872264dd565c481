"""How well the source accounts for a word, by IBM Model 1."""

import numpy as np

from cemt.features.consensus import same_word
from cemt.features.context import Context
from cemt.features.lexicon import (
    backward_scores,
    floored_log,
    forward_best,
    forward_logprobs,
    support,
    tables,
)
from cemt.features.registry import Columns, family
from cemt.features.surface import occurrences, source_predictions


@family(
    "word",
    "source_target",
    {
        "model1": "the log of the word's mean probability given the source words and the empty word",
        "model1_best": "the log of the word's highest probability given a source word",
        "model1_backward_best": "the log of the highest probability of a source word given it",
        "model1_mutual": "the highest geometric mean of Model 1's two directions, over the source words",
        "model1_expected": (
            "how often the source words would give it, over how often it has occurred so far; at most 2"
        ),
        "model1_support": "the log of how much likelier the source makes the word than it is anyway",
        "model1_sentence": "the mean of model1 over the hypothesis",
        "model1_mutual_previous": "the model1_mutual of the word before",
        "model1_mutual_next": "the model1_mutual of the next word",
        "model1_backward_sentence": "the mean log-probability of the source's words given the hypothesis",
        "source_unknown_sentence": "the share of the source's words that the resources do not know",
    },
    needs=["resources"],
)
def model1(context: Context) -> Columns:
    table, words, types = tables(context), context.batch.hypotheses, same_word(context)
    mutual = types.gather(np.sqrt(table.mutual_best))
    unknown = context.source.mean(source_predictions(context).orders == 0)
    return {
        "model1": forward_logprobs(context),
        "model1_best": forward_best(context),
        "model1_backward_best": types.gather(floored_log(table.backward_best)),
        "model1_mutual": mutual,
        "model1_expected": np.minimum(types.gather(table.sums) / occurrences(context)[0], 2),
        "model1_support": support(context),
        "model1_sentence": words.spread_mean(forward_logprobs(context)),
        "model1_mutual_previous": words.previous(mutual, 0.5),
        "model1_mutual_next": words.next(mutual, 0.5),
        "model1_backward_sentence": words.spread(backward_scores(context)[0]),
        "source_unknown_sentence": context.batch.list_words.spread(unknown),
    }
