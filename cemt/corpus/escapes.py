"""Moses' escapes, such as `&apos;`. Words are compared with them undone, and shown as they are written."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.files.strings import bytes_of
from cemt.ops.hashing import pair
from cemt.ops.ragged import Ragged, offsets_of
from cemt.ops.strings import rows_containing

_MOSES_ESCAPES = {
    "&#124;": "|",
    "&lt;": "<",
    "&gt;": ">",
    "&apos;": "'",
    "&quot;": '"',
    "&#39;": "'",  # HTML's, as Google Translate and Python write them
    "&#x27;": "'",
    "&#91;": "[",
    "&#93;": "]",
    "&#64;": "@",  # In a decoder's format, these four keep text from being read as subword pieces.
    "&#9601;": "▁",
    "&#65517;": "￭",
    "&#288;": "Ġ",
    "&amp;": "&",  # last, so that `&amp;lt;` stays `&lt;`
}
_ESCAPE = re.compile("|".join(_MOSES_ESCAPES))
_ESCAPED = {
    "&": "&amp;",
    "|": "&#124;",
    "@@": "@&#64;",
    "▁": "&#9601;",
    "￭": "&#65517;",
    "Ġ": "&#288;",
}

Edit = Callable[[pa.Array], pa.Array]


def edited(texts: pa.Array, edits: Mapping[str, Edit]) -> pa.Array:
    """Apply slow edits in turn, each only to the texts that contain its key.

    If no text contains any key, the result is the same array.
    """
    data = bytes_of(texts)[0].tobytes()
    for mark, edit in edits.items():
        if (needle := mark.encode())[0] in data and (
            chosen := rows_containing(bytes_of(texts), needle)
        ).any():
            texts = pc.replace_with_mask(texts, chosen, edit(texts.filter(chosen)))
            data = bytes_of(texts)[0].tobytes()
    return texts


def replaced(texts: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """Replace substrings in turn. It is quick where there is little to replace."""
    return edited(
        texts,
        {
            old: partial(pc.replace_substring, pattern=old, replacement=new)
            for old, new in replacements.items()
        },
    )


def unescape(texts: pa.Array) -> pa.Array:
    """Undo Moses' escapes. If there are none, the result is the same array."""
    return edited(texts, {"&": partial(replaced, replacements=_MOSES_ESCAPES)})


def escape(texts: pa.Array) -> pa.Array:
    """Write texts for a `|||` format, whose reader then gives them back as they are."""
    return replaced(texts, _ESCAPED)


def spans_as_written(texts: pa.Array, starts: Ragged, ends: Ragged) -> tuple[Ragged, Ragged]:
    """Turn spans of the unescaped texts into spans of the texts themselves."""
    rows = np.flatnonzero(rows_containing(bytes_of(texts), b"&"))
    matches = [
        (row, *match.span())
        for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True)
        for match in _ESCAPE.finditer(text)
    ]
    if not matches:
        return starts, ends
    rows, escape_starts, escape_ends = np.array(matches).T
    saved = offsets_of(escape_ends - escape_starts - 1)  # characters, by undoing the escapes before each
    saved_before_row = saved[rows.searchsorted(np.arange(len(texts)))]
    unescaped = pair(rows, escape_starts - saved[:-1] + saved_before_row[rows])

    def shifted(offsets: Ragged) -> Ragged:
        passed = unescaped.searchsorted(pair(offsets.rows, offsets.tokens))
        shifts = saved[passed] - offsets.spread(saved_before_row)
        return Ragged((offsets.tokens + shifts).astype(np.int32), offsets.offsets)

    return shifted(starts), shifted(ends)
