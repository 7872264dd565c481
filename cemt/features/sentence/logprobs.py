"""The system's own scores of its tokens."""

import numpy as np

from cemt.features.context import Context, required
from cemt.features.doubt import doubt, doubts, logprob_deviation
from cemt.features.registry import Columns, family


@family(
    "sentence",
    "target",
    {
        "logprob_mean": "the mean log-probability of the words and the end",
        "logprob_piece_mean": "the mean log-probability of the pieces and the end",
        "logprob_total": "log(1 - the log-probability of the sentence)",
        "logprob_min": "the lowest log-probability of a word",
        "logprob_piece_min": "the lowest log-probability of a piece",
        "logprob_worst_three": "the lowest log-probability of three words in a row",
        "logprob_end": "the log-probability of the end of the sentence",
        "logprob_deviation": "the standard deviation of the words' log-probabilities",
        "logprob_doubt": "the words' mean of log(0.02 - log-probability)",
        "logprob_end_doubt": "that of the end of the sentence",
        "probability_mean": "the mean probability of the words",
        "probability_low": "the share of the words with a piece whose log-probability is under -1",
        "probability_high": "the share of the words whose log-probability is over -0.1",
        "pieces_per_word": "the log of the pieces over the words, each plus one",
    },
    needs=["logprobs"],
)
def logprobs(context: Context) -> Columns:
    batch, words = context.batch, context.batch.hypotheses
    values, least, ends = (
        required(batch.logprobs),
        required(batch.least_logprobs),
        required(batch.end_logprobs),
    )
    total, pieces = words.sum(values) + ends, words.sum(required(batch.piece_counts)) + 1
    return {
        "logprob_mean": total / (words.lengths + 1),
        "logprob_piece_mean": total / pieces,
        "logprob_total": np.log1p(np.abs(total)),
        "logprob_min": words.min(values),
        "logprob_piece_min": words.min(least),
        "logprob_worst_three": words.min(words.previous(values, 0) + values + words.next(values, 0)),
        "logprob_end": ends,
        "logprob_deviation": logprob_deviation(context),
        "logprob_doubt": words.mean(doubts(context)),
        "logprob_end_doubt": doubt(ends),
        "probability_mean": words.mean(np.exp(values)),
        "probability_low": words.mean(least < -1),
        "probability_high": words.mean(values > -0.1),
        "pieces_per_word": np.log(pieces / (words.lengths + 1)),
    }
