"""How ordinary the source and the hypothesis are in their languages."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import source_predictions, target_predictions
from cemt.ops import Ragged
from cemt.resources.language_model import Predictions


def _describe(side: str) -> dict[str, str]:
    return {
        f"{side}_lm": "the language model's mean log10 probability of the words and the end",
        f"{side}_lm_unigram": "the mean log10 probability of the words with no context",
        f"{side}_lm_unknown": "the share of the words that the language model does not know",
        f"{side}_lm_bigrams": "the share of the words that the language model has seen after the one before",
        f"{side}_lm_trigrams": "the share of the words that the language model has seen after the two before",
    }


def _summary(side: str, words: Ragged, predictions: Predictions) -> Columns:
    values = (
        (words.sum(predictions.words) + predictions.ends) / (words.lengths + 1),
        words.mean(predictions.unigrams),
        words.mean(predictions.orders == 0),
        words.mean(predictions.orders >= 2),
        words.mean(predictions.orders >= 3),
    )
    return dict(zip(_describe(side), values, strict=True))


@family("sentence", "source", _describe("source"), needs=["resources"])
def source_lm(context: Context) -> Columns:
    columns = _summary("source", context.source, source_predictions(context))
    return {name: context.batch.lists.spread(values) for name, values in columns.items()}


@family("sentence", "target", _describe("target"), needs=["resources"])
def target_lm(context: Context) -> Columns:
    return _summary("target", context.batch.hypotheses, target_predictions(context))
