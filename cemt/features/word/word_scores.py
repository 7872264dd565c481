"""The user's own numbers for each word, such as another model's probabilities."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.scores import named_word_scores


@family(
    "word",
    "target",
    {
        "word_score.*": "one of your numbers for the word",
        "word_score_previous.*": "that of the word before, or its own for the first word",
        "word_score_next.*": "that of the next word, or its own for the last word",
        "word_score_sentence.*": "its mean over the hypothesis",
    },
    needs=["word_scores"],
)
def word_scores(context: Context) -> Columns:
    words, columns = context.batch.hypotheses, {}
    indices = np.arange(len(words.tokens))
    previous, following = indices - (words.positions > 0), indices + (words.remaining > 1)
    for name, values in named_word_scores(context).items():
        columns[f"word_score.{name}"] = values
        columns[f"word_score_previous.{name}"] = values[previous]
        columns[f"word_score_next.{name}"] = values[following]
        columns[f"word_score_sentence.{name}"] = words.spread_mean(values)
    return columns
