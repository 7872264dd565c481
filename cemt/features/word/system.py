"""The system's own scores of its tokens."""

import numpy as np

from cemt.features.context import Context, present
from cemt.features.registry import Columns, family


@family(
    "word",
    "target",
    {
        "logprob": "the sum of the log-probabilities of the word's pieces",
        "probability": "the product of the probabilities of the word's pieces",
        "logprob_previous": "the log-probability of the word before",
        "logprob_next": "the log-probability of the next word, or of the end",
        "logprob_sentence": "the mean log-probability of the hypothesis' words",
    },
    needs=["logprobs"],
)
def logprobs(context: Context) -> Columns:
    words, values = context.batch.hypotheses, present(context.batch.logprobs)
    return {
        "logprob": values,
        "probability": np.exp(values),
        "logprob_previous": words.previous(values, 0),
        "logprob_next": words.next(values, present(context.batch.end_logprobs)),
        "logprob_sentence": words.spread(words.mean(values)),
    }
