"""How well the source accounts for a word, by IBM Model 1."""

import numpy as np

from cemt.features.consensus import same_word
from cemt.features.context import Context
from cemt.features.lexicon import floored_log, forward_best, forward_logprobs, tables
from cemt.features.registry import Columns, family
from cemt.features.surface import occurrences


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
        "model1_sentence": "the mean of model1 over the hypothesis",
    },
    needs=["resources"],
)
def model1(context: Context) -> Columns:
    own, words, types = tables(context), context.batch.hypotheses, same_word(context)
    return {
        "model1": forward_logprobs(context),
        "model1_best": forward_best(context),
        "model1_backward_best": types.each(floored_log(own.most(own.backward))),
        "model1_mutual": types.each(np.sqrt(own.most(own.forward * own.backward))),
        "model1_expected": np.minimum(
            own.cells.sum(own.forward).take(types.places) / occurrences(context)[0], 2
        ),
        "model1_sentence": words.spread(words.mean(forward_logprobs(context))),
    }
