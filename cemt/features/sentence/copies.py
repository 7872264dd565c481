"""Text left untranslated, and how its shape differs from the source's."""

import numpy as np
import regex

from cemt.features.context import Context, required
from cemt.features.registry import Columns, family
from cemt.features.surface import in_source, shapes, untranslated

_CAPITALS = regex.compile(r"\p{Lu}(?<!\pL.)")  # those that start a word


@family(
    "sentence",
    "source_target",
    {
        "untranslated": "the share of the words that stand in the source, and are no name, number or mark",
        "untranslated_runs": "the share of the words that stand in the source, as both their neighbours do",
        "character_ratio": "log of the characters over the source's, each plus one",
        "capitals_difference": "its share of words with a capital, less the source's",
        "punctuation_difference": "log(1 + how many more or fewer punctuation marks it has than the source)",
    },
)
def copies(context: Context) -> Columns:
    batch, words, source = context.batch, context.batch.hypotheses, context.source
    copied = in_source(context) > 0
    characters, marks, _ = shapes(context)
    spread = batch.lists.spread
    texts = required(batch.source_texts).to_pylist()
    capitals = np.array([len(_CAPITALS.findall(text)) for text in texts])
    return {
        "untranslated": words.mean(untranslated(context)),
        "untranslated_runs": words.mean(words.previous(copied, True) & copied & words.next(copied, True)),
        "character_ratio": np.log1p(words.sum(words.gather(characters)))
        - spread(np.log1p(source.sum(source.gather(characters)))),
        "capitals_difference": words.mean(batch.capitals) - spread(capitals / np.maximum(source.lengths, 1)),
        "punctuation_difference": np.log1p(
            np.abs(words.sum(words.gather(marks)) - spread(source.sum(source.gather(marks))))
        ),
    }
