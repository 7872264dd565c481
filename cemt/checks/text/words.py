"""The words of a text's prose, and which of them a translation shares with its source.

In a script without spaces each letter stands for a word, and counts as a part of one.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

import regex

from cemt.corpus.tokens import INVISIBLE

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSEEN = INVISIBLE.replace("\u200b", "") + "\u200c\u200d"  # what may stand inside a word
TWELFTHS_OF_HAN, TWELFTHS_OF_LETTER = 8, 4  # of a word
_WITHOUT_UNSEEN = dict.fromkeys(map(ord, UNSEEN))


class Word(NamedTuple):
    """A run of letters. Words sort by their position in the text."""

    start: int
    end: int
    text: str
    key: str  # the form in which words are compared
    twelfths: int  # of a word: fewer than 12 for a letter of a script without spaces

    @property
    def is_spaced(self) -> bool:
        """Whether it is in a script that has spaces between words."""
        return self.twelfths == 12

    @property
    def is_latin(self) -> bool:
        """Whether it starts with a Latin letter."""
        return self.key < "\u0370" or "\u1e00" <= self.key < "\u1f00"


@cache
def _word() -> regex.Pattern:
    """Compile a pattern for a word. Group 1 is an escape such as `&apos;`; 2 and 3 are unspaced letters."""
    spaced = rf"[\p{{L}}--[{UNSPACED}]]"
    return regex.compile(
        rf"[A-Za-z]++(?![^\x00-\x7f])|(&#?\w{{1,8}};|-[lrLR][rsRS][bB]-)"
        rf"|(?:(\p{{Han}})|([\p{{L}}&&[{UNSPACED}]]))\p{{M}}{{0,8}}|{spaced}[{spaced}\p{{M}}{UNSEEN}]*",
        regex.V1,
    )


def composed(text: str) -> str:
    """Return a text in NFC, unless it has a long run of accents, which would take quadratic time."""
    return text if len(text) > 500 and regex.search(r"\p{M}{32}", text) else normalize("NFC", text)


def words_of(text: str) -> list[Word]:
    """Return the words of a text. Numbers, punctuation and escapes are not words."""
    words = []
    for match in _word().finditer(text):
        word = match[0]
        twelfths = (12, 0, TWELFTHS_OF_HAN, TWELFTHS_OF_LETTER)[match.lastindex or 0]
        if twelfths:
            key = word if word.isascii() else composed(word.translate(_WITHOUT_UNSEEN))
            words.append(Word(match.start(), match.end(), word, key.casefold(), twelfths))
    return words


def size_of(words: list[Word]) -> float:
    """Return how many words there are, or would be in a script with spaces."""
    return sum([word.twelfths for word in words]) / 12


def joined(words: list[Word]) -> str:
    """Join some words of a text, with a space wherever something else stood between two."""
    ends = [0, *(word.end for word in words)]
    return "".join(" " * (word.start > end) + word.text for end, word in zip(ends, words, strict=False))


def is_copy(source: list[Word], translation: list[Word]) -> bool:
    """Return whether two texts have the same letters, whatever their case, spacing and punctuation."""
    return "".join([word.key for word in source]) == "".join([word.key for word in translation])


def is_near_copy(copied: list[Word], translation: list[Word]) -> bool:
    """Return whether the words that a translation copied are nearly all that it has."""
    return size_of(copied) >= max(5, 0.85 * size_of(translation))


def shared_runs(source: list[Word], translation: list[Word]) -> Iterator[tuple[list[Word], list[Word]]]:
    """Yield each run of three or more words that both texts have, as a list of words for each side."""
    source_keys, keys = [word.key for word in source], [word.key for word in translation]
    trigram_starts: dict[tuple[str, ...], list[int]] = {}
    for source_start in range(len(source_keys) - 2):
        trigram_starts.setdefault(tuple(source_keys[source_start : source_start + 3]), []).append(
            source_start
        )

    def length(source_start: int) -> int:
        limit = min(len(source_keys) - source_start, len(keys) - start)
        return next(
            (step for step in range(limit) if source_keys[source_start + step] != keys[start + step]), limit
        )

    start = 0
    while start < len(keys):
        size = 1
        if candidates := trigram_starts.get(tuple(keys[start : start + 3])):
            source_start = max(candidates[:8], key=length)
            size = length(source_start)
            yield source[source_start : source_start + size], translation[start : start + size]
        start += size
