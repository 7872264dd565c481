"""Lengths, and shares of kinds of word."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.surface import in_source, length_ratio, occurrences, shapes
from cemt.ops import Ragged


def _describe(side: str) -> dict[str, str]:
    return {
        f"{side}_length": "log(1 + the number of words)",
        f"{side}_word_length": "the mean number of characters in a word",
        f"{side}_punctuation": "the share of the words that are punctuation",
        f"{side}_numbers": "the share of the words that have a digit",
    }


def _counts(side: str, context: Context, words: Ragged) -> Columns:
    values = np.log1p(words.lengths), *(words.mean(words.gather(shape)) for shape in shapes(context))
    return dict(zip(_describe(side), values, strict=True))


@family("sentence", "source", _describe("source"))
def source_counts(context: Context) -> Columns:
    columns = _counts("source", context, context.source)
    return {name: context.batch.lists.spread(values) for name, values in columns.items()}


@family(
    "sentence",
    "target",
    _describe("target")
    | {
        "target_repeats": "the share of the words that repeat an earlier one",
        "target_repeated_pairs": "the share of the words that repeat an earlier one, as the word before does",
        "target_capitals": "the share of the words that start with a capital",
    },
)
def target_counts(context: Context) -> Columns:
    words, repeats = context.batch.hypotheses, occurrences(context)[0] > 1
    return _counts("target", context, words) | {
        "target_repeats": words.mean(repeats),
        "target_repeated_pairs": words.mean(repeats & words.previous(repeats, False)),
        "target_capitals": words.mean(context.batch.capitals),
    }


@family(
    "sentence",
    "source_target",
    {
        "length_ratio": "log of the length over the source's, each plus one",
        "copied_words": "the share of the words that stand in the source",
    },
)
def shared_counts(context: Context) -> Columns:
    words = context.batch.hypotheses
    return {
        "length_ratio": length_ratio(context),
        "copied_words": words.mean(in_source(context) > 0),
    }
