"""Which source word this is, and which word translates it. A model learns how often each was correct."""

from collections.abc import Iterable

import numpy as np

from cemt.features.context import Context
from cemt.features.identities import combined, identify, identify_endings, spellings, word_identities
from cemt.features.registry import Columns, Kind, family
from cemt.features.source_links import links, source_rows


def _identify_starts(words: Iterable[str]) -> np.ndarray:
    return identify(word[:4] for word in words)


@family(
    "source_word",
    "source",
    {
        "word": "the word itself",
        "word_start": "the word's first four characters",
        "word_ending": "the word's last three characters",
        "word_before": "the word before it",
        "word_after": "the word after it",
        "word_pair": "the word with the one after it",
    },
    kind=Kind.IDENTITY,
)
def identities(context: Context) -> Columns:
    rows, vocabulary = source_rows(context), context.batch.vocabulary
    words = spellings(context).take(rows.tokens)
    after = rows.next(words, 0)
    return {
        "word": words,
        "word_start": vocabulary.cached(_identify_starts).take(rows.tokens),
        "word_ending": vocabulary.cached(identify_endings).take(rows.tokens),
        "word_before": rows.previous(words, 0),
        "word_after": after,
        "word_pair": combined(words, after),
    }


@family(
    "source_word",
    "source_target",
    {
        "translation": "the word of the hypothesis that is linked to it most strongly",
        "word_and_translation": "the source word with that word",
    },
    needs=["resources"],
    kind=Kind.IDENTITY,
)
def translation_identities(context: Context) -> Columns:
    translations = links(context).of_best(word_identities(context), 0)
    words = spellings(context).take(source_rows(context).tokens)
    return {"translation": translations, "word_and_translation": combined(words, translations)}
