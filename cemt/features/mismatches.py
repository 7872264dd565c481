"""What a translation should carry over unchanged: numbers, and tags and placeholders."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from cemt.corpus import Vocabulary
from cemt.corpus.tokens import MARKUP
from cemt.features.context import Context, shared
from cemt.features.surface import unlettered
from cemt.ops.hashing import distinct, pair
from cemt.ops.ragged import Ragged, offsets_of

_DIGITS = regex.compile(r"\d+")  # Languages differ in what stands between them.


class Mismatches(NamedTuple):
    """How the items of one kind, such as numbers, differ between hypotheses and their sources."""

    missing: np.ndarray  # for each hypothesis, how many of the source's it lacks
    extra: np.ndarray  # and how many it has beyond them
    words: np.ndarray  # whether each word holds one that the hypothesis has too often


def _items(sentences: Ragged, by_word: Ragged) -> tuple[Ragged, np.ndarray]:
    """Return each sentence's items, and the word that holds each."""
    words = np.flatnonzero((by_word.lengths > 0).take(sentences.tokens))
    items = by_word.take(sentences.tokens[words])
    return Ragged(items.tokens, items.offsets[words.searchsorted(sentences.offsets)]), items.spread(words)


def _matches(vocabulary: Vocabulary, pattern: regex.Pattern) -> Ragged:
    """Return a row for each word, with an id for each match of the pattern in it."""
    candidates = vocabulary.cached(unlettered)
    matches = list(map(pattern.findall, candidates.values()))
    counts = np.zeros(len(vocabulary), np.int64)
    counts[list(candidates)] = list(map(len, matches))
    return Ragged(Vocabulary().add(chain.from_iterable(matches)), offsets_of(counts))


def _compare(context: Context, pattern: regex.Pattern) -> Mismatches:
    """Count a pattern's matches in each hypothesis against those in its source."""
    batch = context.batch
    by_word = batch.vocabulary.cached(_matches, pattern)
    words = np.zeros(len(batch.hypotheses.tokens), bool)
    if not len(by_word.tokens):
        return Mismatches(np.zeros(len(batch.hypotheses)), np.zeros(len(batch.hypotheses)), words)
    target_items, holders = _items(batch.hypotheses, by_word)
    source_items = _items(context.source, by_word)[0].take(batch.lists.rows)
    rows = np.append(target_items.rows, source_items.rows)
    kinds, first = distinct(pair(rows, np.append(target_items.tokens, source_items.tokens)))
    surplus = np.bincount(kinds, np.repeat([1, -1], [len(target_items.tokens), len(source_items.tokens)]))
    words[holders[surplus[kinds[: len(holders)]] > 0]] = True
    missing, extra = (
        np.bincount(rows[first], np.maximum(sign * surplus, 0), len(target_items)) for sign in (-1, 1)
    )
    return Mismatches(missing, extra, words)


@shared
def numbers(context: Context) -> Mismatches:
    """Compare the runs of digits on the two sides."""
    return _compare(context, _DIGITS)


@shared
def markup(context: Context) -> Mismatches:
    """Compare the tags and placeholders on the two sides."""
    return _compare(context, MARKUP)
