"""Output that says nothing, as after a failed request."""

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import shapes


@family(
    "sentence", "source_target", {"wordless": "1 if it is empty or all punctuation, and the source is not"}
)
def wordless(context: Context) -> Columns:
    words, source, marks = context.batch.hypotheses, context.source, shapes(context)[1]
    said, asked = (own.sum(own.each(marks)) < own.lengths for own in (words, source))
    return {"wordless": context.batch.lists.spread(asked) & ~said}
