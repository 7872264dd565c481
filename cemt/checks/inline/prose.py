"""Finding all the markup of a text, and blanking it out to leave the prose."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks.inline.entities import ENTITY
from cemt.checks.inline.icu import Choice, find_choices, one_reading, syntax_spans
from cemt.checks.inline.links import LINK_MARK, find_links
from cemt.checks.inline.pieces import Piece, blanked
from cemt.checks.inline.placeholders import PLACEHOLDER_MARK, find_placeholders
from cemt.checks.inline.tags import find_tags
from cemt.files.strings import bytes_of, strings_of

# What a text has if `find_inline` finds anything in it, for RE2.
INLINE_MARK = f"<|&lt;|{PLACEHOLDER_MARK}|{LINK_MARK}"
# Most lines of tokenised text have one of these, so they are dealt with in arrays.
_FREQUENT_ESCAPES = (b"&apos;", b"&quot;", b"&amp;", b"&#91;", b"&#93;", b"&#39;")
_ESCAPE = "&(?:lt|gt|quot|apos|amp|#91|#93|#124);"
_TOKENISED_ENTITY = r"& (?:amp|quot|apos|nbsp|lt|gt|# ?\d{2,5}) ;"


class Inline(NamedTuple):
    """The markup of a text, except its entities."""

    tags: list[Piece]
    links: list[Piece]
    choices: list[Choice]
    placeholders: list[Piece]


def unescaped(text: str) -> tuple[str, Sequence[int]]:
    """Undo Moses' escapes. Return the new text, and for each of its offsets the offset in the original.

    A text that has a `<` was not escaped as a whole, so its entities are real ones, and stay.
    """
    if "&" not in text or "<" in text:
        return text, range(len(text) + 1)
    offsets: list[int] = []
    end = 0
    for escape in re.finditer(_ESCAPE, text):
        offsets += range(end, escape.start() + 1)
        end = escape.end()
    offsets += range(end, len(text) + 1)
    return re.sub(_ESCAPE, lambda escape: html.unescape(escape[0]), text), offsets


def find_inline(text: str) -> Inline:
    """Find the markup of a text. A link in a tag is part of the tag; a placeholder counts wherever it is."""
    tags = find_tags(text)
    choices = find_choices(text)
    links = find_links(blanked(text, [(tag.start, tag.end) for tag in tags if tag.sure]) if tags else text)
    hidden = syntax_spans(choices)
    if "%" in text:  # A link's `%2d` and `%C3` are no placeholders.
        hidden += [
            (piece.start + code.start(), piece.start + code.end())
            for piece in links + [tag for tag in tags if "/" in tag.text]
            for code in re.finditer("% ?[2-9A-Fa-f][0-9A-Fa-f]", piece.text)
        ]
    return Inline(tags, links, choices, find_placeholders(blanked(text, hidden) if hidden else text))


def _prose(text: str) -> str:
    plain, offsets = unescaped(text)
    inline = find_inline(plain)
    pieces = inline.tags + inline.links + inline.placeholders
    spans = [(offsets[piece.start], offsets[piece.end]) for piece in pieces if piece.sure]
    if "&" in text:
        spans += [match.span() for match in re.finditer(f"{ENTITY}|{_TOKENISED_ENTITY}", text)]
    return blanked(one_reading(text, find_choices(text)) if inline.choices else text, spans)


def without_escapes(texts: pa.Array) -> pa.Array:
    """Return the texts with spaces in place of the most frequent escapes, such as `&apos;`."""
    data, offsets = bytes_of(texts)
    ampersands = np.flatnonzero(data == ord("&"))
    if not len(ampersands):
        return texts
    remaining = offsets[offsets.searchsorted(ampersands, "right")] - ampersands  # to the end of its text
    data = data.copy()
    for escape in _FREQUENT_ESCAPES:
        starts = ampersands[remaining >= len(escape)]
        for step, byte in enumerate(escape):
            starts = starts[data[starts + step] == byte]
        data[starts[:, None] + np.arange(len(escape))] = ord(" ")
    return strings_of(data, offsets)


def without_inline(texts: pa.Array) -> pa.Array:
    """Return the texts with a space for each character of markup, so that offsets stay as they are.

    What may be prose stays: `<Enter>`, `$1`, `%1`. Of an ICU choice, only the last branch does, since
    languages differ in how many they have.
    """
    prose = without_escapes(texts)
    marked = pc.match_substring_regex(prose, f"{INLINE_MARK}|{ENTITY}|{_TOKENISED_ENTITY}")
    if not marked.true_count:
        return prose
    parsed = pa.array(list(map(_prose, texts.filter(marked).to_pylist())), pa.string())
    return pc.replace_with_mask(prose, marked, parsed)
