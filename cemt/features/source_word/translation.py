"""How good the words that translate a source word look. Each is a mean over the words linked to it."""

from cemt.features.context import Context
from cemt.features.lexicon import support
from cemt.features.registry import Columns, family
from cemt.features.scores import named_word_scores
from cemt.features.source_links import link
from cemt.features.surface import occurrences, target_predictions, untranslated

_FEATURES = {
    "translation_lm": "the target language model's log10 probability of the words linked to it",
    "translation_lm_unigram": "their log10 probability with no context",
    "translation_lm_order": "the length of the longest known n-grams that end in them",
    "translation_support": "the log of how much likelier the source makes them than they are anyway",
    "translation_capital": "the share of them that start with a capital",
    "translation_repeated": "the share of them that stand in the hypothesis more than once",
    "translation_untranslated": "the share of them that are copied, and no name, number or mark",
}


@family("source_word", "source_target", _FEATURES, needs=["resources"])
def translation(context: Context) -> Columns:
    predictions = target_predictions(context)
    values = (
        predictions.words,
        predictions.unigrams,
        predictions.orders,
        support(context),
        context.batch.capitals,
        occurrences(context)[1] > 1,
        untranslated(context),
    )
    return dict(zip(_FEATURES, link(context, *values).means, strict=True))


@family(
    "source_word",
    "source_target",
    {"word_score.*": "one of your numbers for words, over the words linked to it"},
    needs=["resources", "word_scores"],
)
def word_scores(context: Context) -> Columns:
    scores = named_word_scores(context)
    means = link(context, *scores.values()).means
    return {f"word_score.{name}": values for name, values in zip(scores, means, strict=True)}
