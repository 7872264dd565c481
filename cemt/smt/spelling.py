"""Turning word ids back into text, with the case and the spaces that the training text has."""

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


def lacks_space_before(cut: Cut) -> np.ndarray:
    """Return whether each word follows the one before it without a space."""
    starts, ends = cut.spans()
    return starts.tokens == ends.previous(ends.tokens, -1)


def _majority(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """Return, for each group, whether most of its boolean values are true."""
    return np.bincount(groups, 2.0 * values - 1, size) > 0


def _join(pieces: pa.Array, offsets: np.ndarray) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, pieces), "")


def _capitalised(forms: pa.Array) -> pa.Array:
    first, rest = pc.utf8_slice_codeunits(forms, 0, 1), pc.utf8_slice_codeunits(forms, 1)
    return pc.binary_join_element_wise(pc.utf8_title(first), rest, "")


def _variants(forms: pa.Array) -> pa.Array:
    """Return four spellings of form i: plain at 4i, 1 further with a space before, 2 further capitalised."""
    forms = pc.replace_substring(forms, "\xa0", " ")  # within a tag
    cases = forms, _capitalised(forms)
    four = pa.concat_arrays(
        [pc.binary_join_element_wise(gap, cased, "") for cased in cases for gap in ("", " ")]
    )
    return four.take(np.arange(len(four)).reshape(4, -1).T.ravel())


def _spacing_ids(words: Ragged, forms: pa.Array) -> np.ndarray:
    """Return the word ids, but with a separate id for a straight quotation mark that closes."""
    ids = np.where(words.tokens < len(forms), words.tokens, np.int32(UNKNOWN))
    quotes = Ragged.numbering(words.lengths).filter(ids == pc.index(forms, '"').as_py())
    ids[quotes.tokens[quotes.positions % 2 == 1]] = _CLOSING_QUOTE
    return ids


@dataclass(frozen=True, eq=False)
class Verbatim:
    """Words that are written exactly as they came, such as copied words and those of a rule."""

    forms: pa.Array
    touches: np.ndarray  # whether it follows the word before it without a space
    is_first: np.ndarray  # whether it starts its phrase, so that `Spelling` decides on the space before it

    @property
    def signs(self) -> np.ndarray:
        """Whether each is a mark that starts a number, as in -5, and so is not spaced as punctuation."""
        return self.is_first & np.roll(self.touches, -1) & ~np.asarray(pc.utf8_is_alnum(self.forms))


@dataclass(frozen=True, eq=False, repr=False)
class Spelling:
    """How each target word is written: its case, and whether spaces surround it.

    Each array but the last has an entry for each word.
    """

    forms: pa.Array  # its commonest spelling within a sentence
    joins_previous: np.ndarray  # whether it has no space before it
    joins_next: np.ndarray  # whether it has no space after it
    capital_next: np.ndarray  # whether the word after it is capitalised
    exceptions: np.ndarray  # the pairs of words that are mostly spaced otherwise

    @classmethod
    def plain(cls, forms: pa.Array) -> "Spelling":
        """Return a spelling that writes these forms as they are, with a space between all words."""
        never = np.zeros(len(forms), bool)
        return cls(forms, never, never, never, np.empty(0, np.int64))

    @classmethod
    def fit(cls, cut: Cut, words: Ragged) -> "Spelling":
        """Learn the spelling from a text. `words` has its word ids, as a language model numbers them."""
        size = int(words.tokens.max(initial=_CLOSING_QUOTE)) + 1
        written = cut.words()
        strings = pc.dictionary_encode(written.dictionary)
        spelling_ids = np.asarray(strings.indices)[written.indices]
        is_inner = words.positions > 0
        uses = np.bincount(spelling_ids, is_inner + 1e-3)
        word_of, commonest = np.zeros(len(uses), np.int32), np.zeros(size, np.int64)
        word_of[spelling_ids] = words.tokens
        by_use = np.argsort(uses, kind="stable")
        commonest[word_of[by_use]] = by_use  # The last assignment, of the most used, wins.
        forms = pc.if_else(
            np.bincount(words.tokens, minlength=size) > 0, strings.dictionary.take(commonest), ""
        )

        ids = _spacing_ids(words, forms)
        before = words.previous(ids, START)
        can_capitalise = np.asarray(pc.not_equal(forms, _capitalised(forms)))[ids]
        capitals = np.asarray(pc.equal(strings.dictionary, _capitalised(strings.dictionary)))[spelling_ids]
        capital_next = _majority(before[can_capitalise], capitals[can_capitalise], size)
        capital_next &= ~(is_alphanumeric := np.asarray(pc.match_substring_regex(forms, r"[\pL\pN]")))

        # Between a word and a punctuation mark, it is the mark that decides.
        left, right = before[is_inner], ids[is_inner]
        touches = lacks_space_before(cut)[is_inner]
        sides = []
        for side, other_side in (right, left), (left, right):
            decides = is_alphanumeric[other_side] | ~is_alphanumeric[side]
            sides.append(_majority(side[decides], touches[decides], size))
        pairs, first = distinct(keys := pair(left, right))
        is_exception = _majority(pairs, touches != (sides[0][right] | sides[1][left]))
        return cls(forms, sides[0], sides[1], capital_next, keys[first[is_exception]])

    @cached_property
    def _variants(self) -> pa.Array:
        return _variants(self.forms)

    @cached_property
    def _exceptions(self) -> Index:
        return Index(self.exceptions)

    def cased(self, words: Ragged) -> pa.Array:
        """Return each word as a string, capitalised if the word before it calls for that."""
        ids = _spacing_ids(words, self.forms)
        known = np.where(ids == UNKNOWN, ids, words.tokens)
        return self._variants.take(4 * known + 2 * self.capital_next[words.previous(ids, START)])

    def write(
        self, words: Ragged, verbatim_rows: np.ndarray, verbatim: Verbatim, tokenizer: Tokenizer
    ) -> pa.Array:
        """Return the sentences as text, which the tokenizer would split into these same words.

        `verbatim_rows` has each word's index in `verbatim`, or a negative number if it is not there.
        """
        ids = _spacing_ids(words, self.forms)
        copied = np.flatnonzero(verbatim_rows >= 0)
        rows = verbatim_rows[copied]
        ids[copied[verbatim.signs[rows]]] = UNKNOWN
        before = words.previous(ids, START)
        touches = self.joins_previous[ids] | self.joins_next[before]
        touches ^= self._exceptions.find(pair(before, ids)) >= 0
        touches[copied] = np.where(verbatim.is_first[rows], touches[copied], verbatim.touches[rows])
        variants = 4 * words.tokens.astype(np.int64) + 2 * self.capital_next[before]
        variants[copied] = 4 * (len(self.forms) + rows)
        strings = pa.concat_arrays([self._variants, _variants(verbatim.forms)])
        is_inner = words.positions > 0
        touches = _keep_words_apart(touches & is_inner, variants, strings, tokenizer)
        return _join(strings.take(variants + (is_inner & ~touches)), words.offsets)

    def to_arrays(self) -> Arrays:
        """Return the spelling as named arrays, for saving. They are the constructor's keywords."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _keep_words_apart(
    touches: np.ndarray, variants: np.ndarray, strings: pa.Array, tokenizer: Tokenizer
) -> np.ndarray:
    """Return `touches`, cleared for each run of words that would merge without spaces, such as `3 . 5`."""
    joined = np.flatnonzero(touches | np.roll(touches, -1))
    runs = Ragged(joined, np.append(np.flatnonzero(~touches[joined]), len(joined)))
    texts = pc.dictionary_encode(_join(strings.take(variants[joined]), runs.offsets))
    touches[joined] &= runs.spread(
        tokenizer.cut(texts.dictionary).layout().lengths[texts.indices] == runs.lengths
    )
    return touches
