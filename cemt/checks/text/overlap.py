"""A quick screen for the translations that share many words with their source."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.checks.pairs import Pairs, Side
from cemt.checks.text.words import TWELFTHS_OF_HAN, TWELFTHS_OF_LETTER, UNSEEN, UNSPACED, composed
from cemt.corpus.escapes import unescape
from cemt.files.strings import bytes_of
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Rows

_SLOTS = 1 << 14


@cache
def basic_plane() -> str:
    """Return the first 65,536 characters as one string, with spaces for the surrogates."""
    codes = np.arange(1 << 16, dtype="<u4")
    codes[0xD800:0xE000] = ord(" ")
    return codes.tobytes().decode("utf-32-le")


@cache
def _letters() -> tuple[np.ndarray, np.ndarray]:
    """Return two tables by character: its lower case, and the size in twelfths of a word that it starts.

    The lower case is 0 for what separates words, and 1 for what is skipped.
    """
    plane = basic_plane()
    twelfths = np.zeros(1 << 16, np.uint8)
    sizes = {r"[\p{L}\p{M}]+": 12, f"[{UNSPACED}]+": TWELFTHS_OF_LETTER, r"\p{Han}+": TWELFTHS_OF_HAN}
    for pattern, size in sizes.items():
        for match in regex.finditer(pattern, plane):
            twelfths[match.start() : match.end()] = size
    lower = np.frombuffer(pc.utf8_lower(pa.array([plane]))[0].as_py().encode("utf-32-le"), "<u4")
    lower = np.where(twelfths > 0, lower, 0).astype(np.uint16)
    lower[list(map(ord, UNSEEN))] = 1
    return lower, twelfths


@inline
def _hash_words(texts: Rows, row: int, letters: Rows, words: np.ndarray) -> tuple[int, int]:
    """Write each word's hash slot, size and lack of a capital. Return their count and the text's hash."""
    data, offsets = texts
    lower, twelfths = letters
    index = np.int64(offsets[row])
    end = offsets[row + 1]
    count = word_hash = text_hash = 0
    in_word = False
    while index < end:
        code = np.int64(data[np.uint64(index)])
        index += 1
        if code >= 0xF0:
            code = np.int64(0)
            index += 3
        elif code >= 0xE0:
            code = (code & 15) << 12 | (data[index] & 63) << 6 | data[index + 1] & 63
            index += 2
        elif code >= 0x80:
            code = (code & 31) << 6 | data[index] & 63
            index += 1
        letter, size = lower[np.uint64(code)], twelfths[np.uint64(code)]
        if letter > 1:
            if not (in_word and size == 12):
                words[np.uint64(count), 1], words[np.uint64(count), 2] = size, letter == code
                count += 1
                word_hash = 0
            word_hash = word_hash * 31 + letter
            text_hash = text_hash * 31 + letter
            in_word = size == 12
            words[np.uint64(count - 1), 0] = word_hash & _SLOTS - 1
        elif letter == 0:
            in_word = False
    return count, text_hash


@kernel
def _screen(
    sides: tuple[Rows, Rows],
    source_of: np.ndarray,
    letters: Rows,
    shortest: int,
    scratch: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Mark the translations that may share much with their source.

    A slot of `marks` holds the last source that had a word there. Hash collisions only add suspects.
    """
    marks, words = scratch
    source, source_hash = -1, 0
    for row in range(len(out)):
        if source_of[row] != source:
            source = source_of[row]
            count, source_hash = _hash_words(sides[0], source, letters, words)
            for word in range(count):
                marks[words[word, 0]] = source
        count, text_hash = _hash_words(sides[1], row, letters, words)
        shared = run = uncapitalised = 0
        has_run = False
        for word in range(count):
            is_shared = marks[words[word, 0]] == source
            shared += is_shared
            run = (run + np.int64(words[word, 1])) * is_shared
            uncapitalised = (uncapitalised + np.int64(words[word, 2])) * is_shared
            has_run |= (run >= 12 * shortest) & (uncapitalised >= 3)
        out[row] = count > 0 and (text_hash == source_hash or 3 * shared >= 2 * count or has_run)


def _plain_bytes(side: Side) -> Rows:
    texts = unescape(side.prose)
    decomposed = pc.match_substring_regex(texts, "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")
    if decomposed.true_count:
        changed = list(map(composed, texts.filter(decomposed).to_pylist()))
        texts = pc.replace_with_mask(texts, decomposed, pa.array(changed, pa.string()))
    data, offsets = bytes_of(texts)
    data.flags.writeable = False
    return data, offsets


def sharing_much(pairs: Pairs, shortest: int) -> np.ndarray:
    """Return a mask of translations with two thirds of their words, or `shortest` in a row, in the source.

    A row of words with capitals, such as a name, does not count.
    """
    sides = _plain_bytes(pairs.source), _plain_bytes(pairs.target)
    max_bytes = max(int(np.diff(offsets).max(initial=0)) for _, offsets in sides)
    scratch = np.full(_SLOTS, -1, np.int64), np.empty((max_bytes, 3), np.uint16)
    out = np.empty(len(pairs), bool)
    _screen(sides, pairs.source.text_of.astype(np.int64), _letters(), shortest, scratch, out)
    return out
