"""How well a word fits among its neighbours."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import target_predictions


@family(
    "word",
    "target",
    {
        "lm": "the language model's log10 probability of the word",
        "lm_next": "the language model's log10 probability of the next word, or of the end",
        "lm_unigram": "the word's log10 probability with no context",
        "lm_unknown": "1 if the language model does not know the word",
        "lm_order": "the length of the longest known n-gram that ends in the word",
        "lm_next_order": "the length of the longest known n-gram that ends in the next word",
    },
    needs=["resources"],
)
def lm(context: Context) -> Columns:
    words, predictions = context.batch.hypotheses, target_predictions(context)
    return {
        "lm": predictions.words,
        "lm_next": words.next(predictions.words, predictions.ends),
        "lm_unigram": predictions.unigrams,
        "lm_unknown": predictions.orders == 0,
        "lm_order": predictions.orders,
        "lm_next_order": words.next(predictions.orders, 0),
    }
