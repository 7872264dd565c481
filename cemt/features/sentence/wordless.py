"""Output that says nothing, as after a failed request."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import shapes


@family(
    "sentence", "source_target", {"wordless": "1 if it is empty or all punctuation, and the source is not"}
)
def wordless(context: Context) -> Columns:
    words, source, punctuation = context.batch.hypotheses, context.source, shapes(context)[1]
    has_words, source_has_words = (
        side.sum(side.gather(punctuation)) < side.lengths for side in (words, source)
    )
    return {"wordless": context.batch.lists.spread(source_has_words) & ~has_words}
