"""The system's own scores of its tokens."""

import numpy as np

from cemt.features.context import Context, required
from cemt.features.doubt import NO_WORD, doubt, doubts, logprob_deviation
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
        "doubt": "log(0.02 - its log-probability)",
        "doubt_first": "that of its first piece",
        "doubt_most": "that of its least likely piece",
        "doubt_previous": "that of the word before",
        "doubt_next": "that of the next word",
        "doubt_around": "the sum of those of the words two before and two after",
        "doubt_sentence": "the mean of doubt over the hypothesis",
        "logprob_deviation_sentence": "the standard deviation of the hypothesis' log-probabilities",
        "pieces": "the log of the number of its pieces",
        "pieces_sentence": "the mean of pieces over the hypothesis",
    },
    needs=["logprobs"],
)
def logprobs(context: Context) -> Columns:
    words, values = context.batch.hypotheses, required(context.batch.logprobs)
    batch, word_doubts = context.batch, doubts(context)
    before, after = words.previous(word_doubts, NO_WORD), words.next(word_doubts, NO_WORD)
    pieces = np.log(np.maximum(required(batch.piece_counts), 1))
    return {
        "logprob": values,
        "probability": np.exp(values),
        "logprob_previous": words.previous(values, 0),
        "logprob_next": words.next(values, required(context.batch.end_logprobs)),
        "logprob_sentence": words.spread_mean(values),
        "doubt": word_doubts,
        "doubt_first": doubt(required(batch.first_logprobs)),
        "doubt_most": doubt(required(batch.least_logprobs)),
        "doubt_previous": before,
        "doubt_next": after,
        "doubt_around": words.previous(before, NO_WORD) + words.next(after, NO_WORD),
        "doubt_sentence": words.spread_mean(word_doubts),
        "logprob_deviation_sentence": words.spread(logprob_deviation(context)),
        "pieces": pieces,
        "pieces_sentence": words.spread_mean(pieces),
    }
