"""Which of several systems have the word."""

import numpy as np

from cemt.features.consensus import same_bigram, same_word
from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.scores import by_system


@family(
    "word",
    "target",
    {
        "word_in.*": "1 if a system has the word",
        "bigram_in.*": "1 if a system has the word after the same word",
    },
    needs=["list", "systems"],
)
def in_systems(context: Context) -> Columns:
    return {
        f"{unit}_in.{name}": types.support(is_system.astype(np.float64))
        for unit, types in (("word", same_word(context)), ("bigram", same_bigram(context)))
        for name, is_system in by_system(context).items()
    }
