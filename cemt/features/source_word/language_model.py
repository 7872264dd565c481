"""How ordinary a source word is. Rare words are more often mistranslated or left out."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.source_links import source_indices
from cemt.features.surface import source_predictions


@family(
    "source_word",
    "source",
    {
        "lm": "the source language model's log10 probability of the word",
        "lm_next": "its log10 probability of the next word, or of the end",
        "lm_unigram": "the word's log10 probability with no context",
        "lm_unknown": "1 if the language model does not know the word",
        "lm_order": "the length of the longest known n-gram that ends in the word",
        "lm_unknown_around": "how many of its two neighbours are unknown",
        "lm_unknown_sentence": "the share of the source's words that are unknown",
        "lm_sentence": "the mean of lm over the source",
    },
    needs=["resources"],
)
def lm(context: Context) -> Columns:
    source, predictions = context.source, source_predictions(context)
    unknown = (predictions.orders == 0).astype(np.int8)
    columns = {
        "lm": predictions.words,
        "lm_next": source.next(predictions.words, predictions.ends),
        "lm_unigram": predictions.unigrams,
        "lm_unknown": unknown,
        "lm_order": predictions.orders,
        "lm_unknown_around": source.previous(unknown, 0) + source.next(unknown, 0),
        "lm_unknown_sentence": source.spread_mean(unknown),
        "lm_sentence": source.spread_mean(predictions.words),
    }
    return {name: values[source_indices(context)] for name, values in columns.items()}
