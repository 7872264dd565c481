"""Texts as code points, and tables by code point: each character's weight in a length, and its role."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.files.strings import bytes_of
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of

# A stop ends a sentence if a space follows it; a break needs none. A closer is a closing quote or bracket.
OTHER, CLOSER, SPACE, DOT, STOP, BREAK, LOWER, LETTER = range(8)
_STOPS = "!?…‼؟۔։።፧။។៕།"
_BREAKS = "。！？｡．।॥"

_LAST = 0x20000  # In the tables, this Han character stands for all the later ones.
# How many letters of English one character is worth, where that is not 1.
_WEIGHTS = (
    (0x0300, 0x036F, 0.0),  # accents
    (0x0590, 0x05CF, 0.0),  # Hebrew points
    (0x05D0, 0x05FF, 1.3),
    (0x0620, 0x06FF, 1.12),  # Arabic
    (0x064B, 0x065F, 0.0),
    (0x0B80, 0x0BFF, 0.8),  # Tamil
    (0x0C00, 0x0CFF, 0.92),  # Telugu, Kannada
    (0x0D00, 0x0D7F, 0.8),  # Malayalam
    (0x0E00, 0x0EFF, 0.9),  # Thai, Lao
    (0x0F00, 0x0FFF, 0.9),  # Tibetan
    (0x1000, 0x109F, 0.75),  # Myanmar
    (0x1100, 0x11FF, 0.9),  # Hangul, decomposed
    (0x1200, 0x139F, 1.6),  # Ethiopic
    (0x1780, 0x17FF, 0.85),  # Khmer
    (0x20D0, 0x20FF, 0.0),  # keycaps
    (0x3041, 0x30FF, 1.3),  # kana
    (0x3099, 0x309A, 0.0),  # voicing marks of kana
    (0x3400, 0x9FFF, 3.0),  # Han
    (0xAC00, 0xD7AF, 2.15),  # Hangul
    (0xF900, 0xFAFF, 3.0),
    (0xFE00, 0xFE0F, 0.0),  # variation selectors
    (_LAST, _LAST, 3.0),
)


class Tables(NamedTuple):
    """Arrays by code point. Kernels read them at `min(code, len(table) - 1)`."""

    weights: np.ndarray  # float32, and 0 for all but letters, marks and digits
    roles: np.ndarray  # `OTHER` to `LETTER`
    lower: np.ndarray  # what to add to the code point for its lower case


@kernel
def _decode(texts: Rows, codes: np.ndarray) -> None:
    """Decode UTF-8 into code points."""
    data, offsets = texts
    index = offsets[0]
    for i in range(len(codes)):
        code = np.int64(data[index])
        if code >= 0xC0:
            continuation_bytes = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= 0x3F >> continuation_bytes
            for _ in range(continuation_bytes):
                index += 1
                code = code << 6 | data[index] & 0x3F
        codes[i] = code if code < 0xE0000 else 0  # The later ones only spell flags and choose glyphs.
        index += 1


def code_points(texts: pa.Array) -> Ragged:
    """Return the texts as rows of code points."""
    offsets = offsets_of(pc.utf8_length(texts))
    codes = np.empty(offsets[-1], np.int32)
    _decode(bytes_of(texts), codes)
    return Ragged(codes, offsets)


@cache
def tables() -> Tables:
    """Return the tables by code point, which are built on first use."""
    codes = np.arange(_LAST + 1, dtype=np.int32)
    codes[0xD800:0xE000] = 0
    text = pa.array([codes.tobytes().decode("utf-32-le")])
    starts = offsets_of(1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right")).astype(np.int32)
    characters = pa.StringArray.from_buffers(len(codes), pa.py_buffer(starts), text.buffers()[2])
    letters = np.asarray(pc.match_substring_regex(characters, r"[\pL\pM\p{Nd}]"))
    weights = np.ones(len(codes), np.float32)
    for first, last, weight in _WEIGHTS:
        weights[first : last + 1] = weight
    weights *= letters
    roles = np.where(weights > 0, LETTER, OTHER).astype(np.uint8)
    roles[np.asarray(pc.utf8_is_lower(characters)) & (weights > 0)] = LOWER
    roles[np.asarray(pc.utf8_is_space(characters))] = SPACE
    for role, marks in (CLOSER, "”’」』）"), (DOT, "."), (STOP, _STOPS), (BREAK, _BREAKS + "\n"):
        roles[list(map(ord, marks))] = role
    return Tables(weights, roles, code_points(pc.utf8_lower(characters)).tokens - codes)
