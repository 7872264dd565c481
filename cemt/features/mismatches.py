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
    missing: np.ndarray  # for each hypothesis, how many of the source's it lacks
    extra: np.ndarray  # and how many it has beyond them
    words: np.ndarray  # whether each word holds one that the hypothesis has too often


def _items(sentences: Ragged, by_word: Ragged) -> tuple[Ragged, np.ndarray]:
    """Each sentence's items, and the word that holds each."""
    words = np.flatnonzero((by_word.lengths > 0).take(sentences.tokens))
    items = by_word.take(sentences.tokens[words])
    return Ragged(items.tokens, items.offsets[words.searchsorted(sentences.offsets)]), items.spread(words)


def _compare(context: Context, pattern: regex.Pattern) -> Mismatches:
    batch, odd = context.batch, unlettered(context)
    found, counts = list(map(pattern.findall, odd.values())), np.zeros(len(batch.vocabulary), np.int64)
    words = np.zeros(len(batch.hypotheses.tokens), bool)
    if not any(found):
        return Mismatches(np.zeros(len(batch.hypotheses)), np.zeros(len(batch.hypotheses)), words)
    counts[list(odd)] = list(map(len, found))
    by_word = Ragged(Vocabulary().add(chain.from_iterable(found)), offsets_of(counts))
    own, holders = _items(batch.hypotheses, by_word)
    wanted = _items(context.source, by_word)[0].take(batch.lists.rows)
    rows = np.append(own.rows, wanted.rows)
    kinds, first = distinct(pair(rows, np.append(own.tokens, wanted.tokens)))
    surplus = np.bincount(kinds, np.repeat([1, -1], [len(own.tokens), len(wanted.tokens)]))
    words[holders[surplus[kinds[: len(holders)]] > 0]] = True
    missing, extra = (np.bincount(rows[first], np.maximum(sign * surplus, 0), len(own)) for sign in (-1, 1))
    return Mismatches(missing, extra, words)


@shared
def numbers(context: Context) -> Mismatches:
    return _compare(context, _DIGITS)


@shared
def markup(context: Context) -> Mismatches:
    return _compare(context, MARKUP)
