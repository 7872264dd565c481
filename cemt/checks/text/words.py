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
    """A run of letters. Words sort by their place."""

    start: int
    end: int
    text: str
    key: str  # the form in which words are compared
    twelfths: int  # of a word: fewer than 12 for a letter of a script without spaces

    @property
    def is_spaced(self) -> bool:
        return self.twelfths == 12

    @property
    def is_latin(self) -> bool:
        return self.key < "\u0370" or "\u1e00" <= self.key < "\u1f00"


@cache
def _word() -> regex.Pattern:
    """The first group is an escape, such as `&apos;` or `-lrb-`. The others are letters without spaces."""
    spaced = rf"[\p{{L}}--[{UNSPACED}]]"
    return regex.compile(
        rf"[A-Za-z]++(?![^\x00-\x7f])|(&#?\w{{1,8}};|-[lrLR][rsRS][bB]-)"
        rf"|(?:(\p{{Han}})|([\p{{L}}&&[{UNSPACED}]]))\p{{M}}{{0,8}}|{spaced}[{spaced}\p{{M}}{UNSEEN}]*",
        regex.V1,
    )


def composed(text: str) -> str:
    """A text in NFC, unless it has a long run of accents, which would take quadratic time."""
    return text if len(text) > 500 and regex.search(r"\p{M}{32}", text) else normalize("NFC", text)


def words_of(text: str) -> list[Word]:
    """The words of a text. Numbers, punctuation and escapes are none."""
    words = []
    for found in _word().finditer(text):
        word, twelfths = found[0], (12, 0, TWELFTHS_OF_HAN, TWELFTHS_OF_LETTER)[found.lastindex or 0]
        if twelfths:
            key = word if word.isascii() else composed(word.translate(_WITHOUT_UNSEEN))
            words.append(Word(found.start(), found.end(), word, key.casefold(), twelfths))
    return words


def size_of(words: list[Word]) -> float:
    """How many words there are, or would be in a script with spaces."""
    return sum([word.twelfths for word in words]) / 12


def joined(words: list[Word]) -> str:
    """Some words of a text, with a space wherever something else stood between two."""
    ends = [0, *(word.end for word in words)]
    return "".join(" " * (word.start > end) + word.text for end, word in zip(ends, words, strict=False))


def is_copy(source: list[Word], translation: list[Word]) -> bool:
    """Whether two texts have the same letters, whatever their case, spacing and punctuation."""
    return "".join([word.key for word in source]) == "".join([word.key for word in translation])


def is_near_copy(copied: list[Word], translation: list[Word]) -> bool:
    """Whether the words that a translation copied are nearly all that it has."""
    return size_of(copied) >= max(5, 0.85 * size_of(translation))


def shared_runs(source: list[Word], translation: list[Word]) -> Iterator[tuple[list[Word], list[Word]]]:
    """The runs of three or more words that the translation has from the source, as each side has them."""
    originals, keys = [word.key for word in source], [word.key for word in translation]
    places: dict[tuple[str, ...], list[int]] = {}
    for place in range(len(originals) - 2):
        places.setdefault(tuple(originals[place : place + 3]), []).append(place)

    def length(place: int) -> int:
        most = min(len(originals) - place, len(keys) - start)
        return next((step for step in range(most) if originals[place + step] != keys[start + step]), most)

    start = 0
    while start < len(keys):
        size = 1
        if found := places.get(tuple(keys[start : start + 3])):
            place = max(found[:8], key=length)
            size = length(place)
            yield source[place : place + size], translation[start : start + size]
        start += size
