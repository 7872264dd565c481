"""How long texts and their sentences are, in letters of English, and how far a pair is from the usual."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cemt.checks.pairs import Pairs
from cemt.checks.text.characters import (
    BREAK,
    CLOSER,
    DOT,
    LETTER,
    LOWER,
    SPACE,
    STOP,
    Tables,
    code_points,
    tables,
)
from cemt.corpus.languages import primary
from cemt.ops.caching import cached_attribute, cached_on_argument
from cemt.ops.launch import kernel
from cemt.ops.ragged import Rows, row_of

# How long a text is for each letter of its English, after the weights of its script.
_WORDINESS = {
    language: factor
    for factor, languages in {
        0.95: "ja vi yo",
        1.0: "en af am ar bn bs cs cy da et fa gu he hi is kn ko mr nb ne nn no pa si sk sl sr sv te th zh",
        1.05: "az bg ca eo gl hr hy km lt lv mk ml mn my pt ta tr uk ur",
        1.1: "be es eu fi hu id it kk ky ms nl pl ro ru sq sw",
        1.15: "el fr ga ka tg uz",
        1.2: "de fil gd tl",
    }.items()
    for language in languages.split()
}
_USUAL_WORDINESS = 1.06
# What is first written in these languages is terser than what is translated into them, and varies more.
_TERSENESS = {"zh": 0.87, "yue": 0.87, "ja": 0.92, "ko": 0.92}
_USUAL_TERSENESS = 0.98
_PADDING = 6.0  # letters added to both lengths, so that a ratio of short texts stays finite


class Sentences(NamedTuple):
    """The sentences of many texts. A text of N sentences has N + 1 bounds, from its start to its end."""

    positions: np.ndarray  # each bound's character offset in its text
    lengths: np.ndarray  # the length of the text before each bound
    offsets: np.ndarray  # each text's first bound

    def bounds(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions and lengths of one text's bounds."""
        span = slice(self.offsets[row], self.offsets[row + 1])
        return self.positions[span], self.lengths[span]

    @property
    def totals(self) -> np.ndarray:
        """Each text's length."""
        return self.lengths[self.offsets[1:] - 1]

    @property
    def counts(self) -> np.ndarray:
        """Each text's number of sentences."""
        return np.diff(self.offsets) - 1


@kernel
def _split(texts: Rows, table: Tables, out: Sentences) -> None:
    """Find each text's sentence bounds, and the weighted length before each.

    A stop is pending until the next letter, which starts a sentence if a space or a break came between. A dot
    ends nothing after an initial, an ordinal or "Mr", nor between a word and a small letter.
    """
    bound = 0
    for row in range(len(out.offsets) - 1):
        text = row_of(texts, row)
        length = 0.0
        out.positions[bound] = out.lengths[bound] = 0
        pending = cut = word_length = first_role = 0
        for i in range(len(text)):
            code = np.uint32(min(text[i], len(table.roles) - 1))
            role = table.roles[code]
            if role >= LOWER:
                if pending:
                    if cut and length > out.lengths[bound] + 3 and (pending != DOT or role != LOWER):
                        bound += 1
                        out.positions[bound], out.lengths[bound] = cut, length
                    pending = cut = 0
                first_role = first_role if word_length else role
                word_length += 1
                length += table.weights[code]
                continue
            if role == DOT and not (0 < word_length <= 2 and first_role == LETTER and text[i - 1] < 0x530):
                pending = max(pending, DOT if word_length else STOP)
            elif role >= STOP:
                pending = STOP
            if role == BREAK or (pending and role == SPACE) or (role == CLOSER and cut == i):
                cut = i + 1
            word_length = 0
        out.positions[bound + 1], out.lengths[bound + 1] = len(text), length
        bound += 2
        out.offsets[row + 1] = bound


def split_sentences(texts: pa.Array, wordiness: float) -> Sentences:
    """Split texts into sentences, whose lengths are divided by the wordiness of their language."""
    codes = code_points(texts)
    capacity = len(codes.tokens) // 2 + 2 * len(codes)
    out = Sentences(np.empty(capacity, np.int32), np.empty(capacity), np.zeros(len(codes) + 1, np.int64))
    _split(codes.arrays, tables(), out)
    return Sentences(
        out.positions[: out.offsets[-1]].copy(), out.lengths[: out.offsets[-1]] / wordiness, out.offsets
    )


def deviation(source: Any, target: Any, spread: float) -> Any:
    """Return the log of the ratio of two lengths, or arrays of them, in standard deviations.

    The variance has a part that falls with the length, and a constant part for the translator's style.
    """
    longer = np.maximum(source, target) + _PADDING
    return np.log((target + _PADDING) / (source + _PADDING)) / (spread * np.sqrt(0.007 + 1.0 / longer))


@dataclass(frozen=True, eq=False)
class Lengths:
    """The lengths of pairs. Its arrays have a value for each pair."""

    source: Sentences
    target: Sentences
    source_of: np.ndarray
    wordiness: float  # of the target language
    spread: float  # 1 for known languages whose lengths agree well, and more for others

    @cached_attribute
    def expected(self) -> np.ndarray:
        """The source's length."""
        return self.source.totals[self.source_of]

    @cached_attribute
    def surplus(self) -> np.ndarray:
        """How much longer the translation is."""
        return self.target.totals - self.expected

    @cached_attribute
    def deviations(self) -> np.ndarray:
        """How much longer the translation is, in standard deviations."""
        return deviation(self.expected, self.target.totals, self.spread)

    @cached_attribute
    def extra_sentences(self) -> np.ndarray:
        """How many more sentences the translation has."""
        return self.target.counts - self.source.counts[self.source_of]


@cached_on_argument
def lengths_of(pairs: Pairs) -> Lengths:
    """Measure the length of each pair's prose, sentence by sentence."""
    languages = [primary(side.language) or "" for side in (pairs.source, pairs.target)]
    source, target = (_WORDINESS.get(language, _USUAL_WORDINESS) for language in languages)
    is_terse = [language in _TERSENESS for language in languages]
    source *= _USUAL_TERSENESS if is_terse[1] else _TERSENESS.get(languages[0], _USUAL_TERSENESS)
    is_known = all(language in _WORDINESS for language in languages)
    return Lengths(
        split_sentences(pairs.source.prose, source),
        split_sentences(pairs.target.prose, target),
        pairs.source.text_of,
        target,
        1.45 if not is_known else 1.3 if any(is_terse) else 1.0,
    )
