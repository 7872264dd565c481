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
    """The first 65,536 characters, with spaces for the surrogates."""
    codes = np.arange(1 << 16, dtype="<u4")
    codes[0xD800:0xE000] = ord(" ")
    return codes.tobytes().decode("utf-32-le")


@cache
def _letters() -> tuple[np.ndarray, np.ndarray]:
    """Each character's lower case, and the twelfths of a word that it starts.

    The first is 0 for what separates words, and 1 for what is passed over.
    """
    plane, twelfths = basic_plane(), np.zeros(1 << 16, np.uint8)
    sizes = {r"[\p{L}\p{M}]+": 12, f"[{UNSPACED}]+": TWELFTHS_OF_LETTER, r"\p{Han}+": TWELFTHS_OF_HAN}
    for pattern, size in sizes.items():
        for found in regex.finditer(pattern, plane):
            twelfths[found.start() : found.end()] = size
    lower = np.frombuffer(pc.utf8_lower(pa.array([plane]))[0].as_py().encode("utf-32-le"), "<u4")
    lower = np.where(twelfths > 0, lower, 0).astype(np.uint16)
    lower[list(map(ord, UNSEEN))] = 1
    return lower, twelfths


@inline
def _hash_words(texts: Rows, row: int, letters: Rows, words: np.ndarray) -> tuple[int, int]:
    """Write each word's slot, size and lack of a capital. Gives their count, and a hash of all letters."""
    (data, offsets), (lower, twelfths) = texts, letters
    place, end, count, word, whole, joins = np.int64(offsets[row]), offsets[row + 1], 0, 0, 0, False
    while place < end:
        code, place = np.int64(data[np.uint64(place)]), place + 1
        if code >= 0xF0:
            code, place = np.int64(0), place + 3
        elif code >= 0xE0:
            code, place = (code & 15) << 12 | (data[place] & 63) << 6 | data[place + 1] & 63, place + 2
        elif code >= 0x80:
            code, place = (code & 31) << 6 | data[place] & 63, place + 1
        letter, size = lower[np.uint64(code)], twelfths[np.uint64(code)]
        if letter > 1:
            if not (joins and size == 12):
                words[np.uint64(count), 1], words[np.uint64(count), 2] = size, letter == code
                count, word = count + 1, 0
            word, whole, joins = word * 31 + letter, whole * 31 + letter, size == 12
            words[np.uint64(count - 1), 0] = word & _SLOTS - 1
        elif letter == 0:
            joins = False
    return count, whole


@kernel
def _screen(
    sides: tuple[Rows, Rows],
    source_of: np.ndarray,
    letters: Rows,
    shortest: int,
    scratch: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """A slot of `marks` holds the last source that had a word there. Chance only adds suspects."""
    marks, words = scratch
    source, source_hash = -1, 0
    for row in range(len(out)):
        if source_of[row] != source:
            source = source_of[row]
            count, source_hash = _hash_words(sides[0], source, letters, words)
            for word in range(count):
                marks[words[word, 0]] = source
        count, whole = _hash_words(sides[1], row, letters, words)
        shared, run, uncapitalised, has_run = 0, 0, 0, False
        for word in range(count):
            is_shared = marks[words[word, 0]] == source
            shared, run = shared + is_shared, (run + np.int64(words[word, 1])) * is_shared
            uncapitalised = (uncapitalised + np.int64(words[word, 2])) * is_shared
            has_run |= (run >= 12 * shortest) & (uncapitalised >= 3)
        out[row] = count > 0 and (whole == source_hash or 3 * shared >= 2 * count or has_run)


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
    """A mask of the translations with two thirds of their words, or `shortest` in a row, in the source.

    A row of words with capitals, such as a name, does not count.
    """
    sides = _plain_bytes(pairs.source), _plain_bytes(pairs.target)
    room = max(int(np.diff(offsets).max(initial=0)) for _, offsets in sides)
    scratch = np.full(_SLOTS, -1, np.int64), np.empty((room, 3), np.uint16)
    out = np.empty(len(pairs), bool)
    _screen(sides, pairs.source.text_of.astype(np.int64), _letters(), shortest, scratch, out)
    return out
