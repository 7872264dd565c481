"""From words back to text, with the case and the spaces that the training text has."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.tokens import Cut, Tokenizer
from cemt.files.arrays import Arrays
from cemt.ops.hashing import Index, distinct, pair
from cemt.ops.ragged import Ragged
from cemt.resources.kneser_ney import START, UNKNOWN

_CLOSING_QUOTE = 2  # It takes the id of the end mark, which no text holds.


def touching(cut: Cut) -> np.ndarray:
    """Whether each word follows the one before it without a space."""
    starts, ends = cut.spans()
    return starts.tokens == ends.previous(ends.tokens, -1)


def _mostly(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    return np.bincount(groups, 2.0 * values - 1, size) > 0


def _join(pieces: pa.Array, offsets: np.ndarray) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, pieces), "")


def _capitalised(forms: pa.Array) -> pa.Array:
    first, rest = pc.utf8_slice_codeunits(forms, 0, 1), pc.utf8_slice_codeunits(forms, 1)
    return pc.binary_join_element_wise(pc.utf8_title(first), rest, "")


def _variants(forms: pa.Array) -> pa.Array:
    """Four strings for each form: 1 more for a space before it, and 2 more for a capital."""
    forms = pc.replace_substring(forms, "\xa0", " ")  # within a tag
    cases = forms, _capitalised(forms)
    four = pa.concat_arrays([pc.binary_join_element_wise(gap, own, "") for own in cases for gap in ("", " ")])
    return four.take(np.arange(len(four)).reshape(4, -1).T.ravel())


def _kinds(words: Ragged, forms: pa.Array) -> np.ndarray:
    """The words' ids, but a straight quotation mark that closes is another word than one that opens."""
    kinds = np.where(words.tokens < len(forms), words.tokens, np.int32(UNKNOWN))
    quotes = Ragged.numbering(words.lengths).filter(kinds == pc.index(forms, '"').as_py())
    kinds[quotes.tokens[quotes.positions % 2 == 1]] = _CLOSING_QUOTE
    return kinds


@dataclass(frozen=True, eq=False)
class Verbatim:
    """Words that are written as given, such as those of a rule. For each: its form, and `touching`."""

    forms: pa.Array
    touches: np.ndarray
    leads: np.ndarray  # whether it starts its text, so that what comes before it is open

    @property
    def signs(self) -> np.ndarray:
        """Whether each is a mark that starts a number, as in -5, and so is not spaced as punctuation."""
        return self.leads & np.roll(self.touches, -1) & ~np.asarray(pc.utf8_is_alnum(self.forms))


@dataclass(frozen=True, eq=False, repr=False)
class Spelling:
    """Each array but the last has an entry for each word."""

    forms: pa.Array  # its commonest spelling within a sentence
    joins_previous: np.ndarray
    joins_next: np.ndarray
    capital_next: np.ndarray
    exceptions: np.ndarray  # the pairs of words that are mostly spaced otherwise

    @classmethod
    def plain(cls, forms: pa.Array) -> "Spelling":
        never = np.zeros(len(forms), bool)
        return cls(forms, never, never, never, np.empty(0, np.int64))

    @classmethod
    def fit(cls, cut: Cut, words: Ragged) -> "Spelling":
        """`words` are the cut's, numbered as a language model numbers them."""
        size, written = int(words.tokens.max(initial=_CLOSING_QUOTE)) + 1, cut.words()
        strings = pc.dictionary_encode(written.dictionary)
        spelled, inner = np.asarray(strings.indices)[written.indices], words.positions > 0
        uses = np.bincount(spelled, inner + 1e-3)
        word_of, usual = np.zeros(len(uses), np.int32), np.zeros(size, np.int64)
        word_of[spelled] = words.tokens
        rising = np.argsort(uses, kind="stable")
        usual[word_of[rising]] = rising  # The last one stays.
        forms = pc.if_else(np.bincount(words.tokens, minlength=size) > 0, strings.dictionary.take(usual), "")

        kinds = _kinds(words, forms)
        before, open_to = (
            words.previous(kinds, START),
            np.asarray(pc.not_equal(forms, _capitalised(forms)))[kinds],
        )
        capitals = np.asarray(pc.equal(strings.dictionary, _capitalised(strings.dictionary)))[spelled]
        capital_next = _mostly(before[open_to], capitals[open_to], size)
        capital_next &= ~(lettered := np.asarray(pc.match_substring_regex(forms, r"[\pL\pN]")))

        # Between a word and a punctuation mark, it is the mark that decides.
        left, right, touches = before[inner], kinds[inner], touching(cut)[inner]
        sides = []
        for own, other in (right, left), (left, right):
            telling = lettered[other] | ~lettered[own]
            sides.append(_mostly(own[telling], touches[telling], size))
        pairs, first = distinct(keys := pair(left, right))
        odd = _mostly(pairs, touches != (sides[0][right] | sides[1][left]))
        return cls(forms, sides[0], sides[1], capital_next, keys[first[odd]])

    @cached_property
    def _variants(self) -> pa.Array:
        return _variants(self.forms)

    @cached_property
    def _exceptions(self) -> Index:
        return Index(self.exceptions)

    def cased(self, words: Ragged) -> pa.Array:
        """Each word's form in its sentence."""
        kinds = _kinds(words, self.forms)
        known = np.where(kinds == UNKNOWN, kinds, words.tokens)
        return self._variants.take(4 * known + 2 * self.capital_next[words.previous(kinds, START)])

    def write(self, words: Ragged, given: np.ndarray, verbatim: Verbatim, tokenizer: Tokenizer) -> pa.Array:
        """Texts that the tokenizer cuts into these words.

        `given` is each word's place in `verbatim`, or negative.
        """
        kinds, at = _kinds(words, self.forms), np.flatnonzero(given >= 0)
        kinds[at[verbatim.signs[given[at]]]] = UNKNOWN
        before = words.previous(kinds, START)
        touches = self.joins_previous[kinds] | self.joins_next[before]
        touches ^= self._exceptions.find(pair(before, kinds)) >= 0
        touches[at] = np.where(verbatim.leads[given[at]], touches[at], verbatim.touches[given[at]])
        variants = 4 * words.tokens.astype(np.int64) + 2 * self.capital_next[before]
        variants[at] = 4 * (len(self.forms) + given[at])
        strings, inner = pa.concat_arrays([self._variants, _variants(verbatim.forms)]), words.positions > 0
        touches = _separable(touches & inner, variants, strings, tokenizer)
        return _join(strings.take(variants + (inner & ~touches)), words.offsets)

    def to_arrays(self) -> Arrays:
        return {own.name: getattr(self, own.name) for own in fields(self)}


def _separable(
    touches: np.ndarray, variants: np.ndarray, strings: pa.Array, tokenizer: Tokenizer
) -> np.ndarray:
    """Give the spaces back to a run of words that would be read as other words, such as 3 . 5"""
    places = np.flatnonzero(touches | np.roll(touches, -1))
    runs = Ragged(places, np.append(np.flatnonzero(~touches[places]), len(places)))
    texts = pc.dictionary_encode(_join(strings.take(variants[places]), runs.offsets))
    touches[places] &= runs.spread(
        tokenizer.cut(texts.dictionary).layout().lengths[texts.indices] == runs.lengths
    )
    return touches
