"""The ways in which subword pieces spell text, and merging them.

A decoder's output may be in pieces of any kind, so each of its lines is judged alone. Other text is merged
only if the user names the kind, or, where cemt only learns from it, if the whole file is plainly in pieces.
"""

import re
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.escapes import Edit, edited, unescape

# GPT-2's alphabet writes a printable Latin-1 byte as itself, and the other bytes from U+0100 on.
_PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTES = {256 + n: byte for n, byte in enumerate(_OTHERS)}
_FALLBACK = re.compile(rb"<0x([0-9A-F]{2})>")
_STRAY = re.compile("[\udc80-\udcff]")
_SAMPLE_LINES = 1000  # that show whether a file is in pieces
_MIN_MARKS = 5  # that those lines need

# These show that a line of a decoder's output is not in pieces.
_WORD = r" [\p{Latin}\p{Greek}\p{Cyrillic}]{2,}"
_NO_SENTENCEPIECES = "|".join(
    [
        "^[^▁]",
        "[▂-█]▁|▁[▂-█]",  # a chart of blocks
        # With one mark, the line would be one word. That has no stop on a piece, and only so many pieces.
        rf"^▁[^▁]*{_WORD}[.,;:!?]( [^▁]*)?$",
        rf"^▁(( [^▁]*)?{_WORD}){{3}}[^▁]*$",
        rf"^▁[^▁]*({_WORD}){{7}}[^▁]*$",
    ]
)
_NO_BPE = "|".join(
    [
        "^▁",
        "(^| )@@ ",  # a mark on no piece, as in a diff
        "@@  ",
        "^([^@]|@[^@])* ([^@]|@[^@])*@@$",  # The only mark joins nothing.
    ]
)


def from_alphabet(piece: str) -> bytes:
    """The bytes of a byte-level piece. One that is not in GPT-2's alphabet is text."""
    try:
        return piece.translate(_BYTES).encode("latin-1")
    except UnicodeEncodeError:
        return piece.encode()


def from_fallback(piece: str) -> bytes:
    """The bytes of text in which SentencePiece may have written some as `<0xE2>`."""
    return _FALLBACK.sub(lambda byte: bytes([int(byte[1], 16)]), piece.encode())


@lru_cache(1 << 16)
def to_fallback(piece: bytes) -> str:
    """A piece as text, with the bytes of a split character as `<0xE2>`."""
    return _STRAY.sub(lambda byte: f"<0x{ord(byte[0]) & 255:02X}>", piece.decode(errors="surrogateescape"))


def _merge_bpe(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, "([^ ])@@( |$)", r"\1")


def _merge_opennmt(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, " ?￭ ?", "")


def _merge_sentencepiece(texts: pa.Array) -> pa.Array:
    joined = pc.replace_substring(texts, " ", "")
    if (split := np.asarray(pc.match_substring(joined, "<0x"))).any():
        decoded = [from_fallback(text).decode(errors="replace") for text in joined.filter(split).to_pylist()]
        joined = pc.replace_with_mask(joined, split, pa.array(decoded, pa.string()))
    return pc.ascii_ltrim(pc.replace_substring(joined, "▁", " "), " ")


def _merge_bytes(texts: pa.Array) -> pa.Array:
    def decoded(text: str) -> str:
        with suppress(UnicodeError):
            return text.replace(" ", "").translate(_BYTES).encode("latin-1").decode().lstrip(" ")
        return text

    return pa.array(map(decoded, texts.to_pylist()), pa.string())


def _is_not_byte_level(texts: pa.Array) -> pa.Array:
    """A mask of the lines whose Ġ is a letter, as in Maltese: in pieces it starts several, and half."""
    lines = texts.to_pylist()
    return pa.array([text.count(" Ġ") < max(2, text.count(" ") / 2) or "ġ" in text for text in lines])


class _Kind(NamedTuple):
    mark: str
    merge: Edit
    min_share: float  # of the lines that have the mark, in a file of such pieces
    is_text: Edit | None = None  # a mask of the lines that have the mark for another reason

    def merge_if_pieces(self, texts: pa.Array) -> pa.Array:
        merged = self.merge(texts)
        return pc.if_else(self.is_text(texts), texts, merged) if self.is_text else merged


_KINDS = {  # The order matters.
    "bpe": _Kind("@@", _merge_bpe, 0.2, partial(pc.match_substring_regex, pattern=_NO_BPE)),
    "opennmt": _Kind("￭", _merge_opennmt, 0.2),
    "bytes": _Kind("Ġ", _merge_bytes, 0.5, _is_not_byte_level),
    "sentencepiece": _Kind(
        "▁", _merge_sentencepiece, 0.9, partial(pc.match_substring_regex, pattern=_NO_SENTENCEPIECES)
    ),
}
SUBWORDS = (*_KINDS, "none")


def merge(texts: pa.Array, kind: str) -> pa.Array:
    """Merge pieces of one of the `SUBWORDS`. A line without their mark stays, unless they are bytes."""
    if kind == "none":
        return texts
    return _merge_bytes(texts) if kind == "bytes" else edited(texts, {_KINDS[kind].mark: _KINDS[kind].merge})


def merge_if_marked(texts: pa.Array, kind: str) -> pa.Array:
    """As `merge`, for text that may be raw, such as references.

    Raw ASCII would read as bytes too, so some line must show that it is in pieces by spelling other text.
    """
    merged = merge(texts, kind)
    if kind == "bytes":
        spells_others = pc.and_not(pc.not_equal(merged, texts), pc.string_is_ascii(texts))
        return merged if pc.any(spells_others).as_py() else texts
    return merged


def restore(texts: pa.Array, kind: str | None = None) -> pa.Array:
    """Undo a decoder's preprocessing: merge pieces, by default of any kind, then undo Moses' escapes."""
    if kind:
        return unescape(merge_if_marked(texts, kind))
    return unescape(edited(texts, {scheme.mark: scheme.merge_if_pieces for scheme in _KINDS.values()}))


def subwords_of(texts: pa.Array) -> str:
    """The kind of subword pieces that all the first lines of a file are clearly in, or `none`."""
    texts = texts[:_SAMPLE_LINES]
    start = "\n".join(texts.to_pylist())
    for name, kind in _KINDS.items():
        if start.count(kind.mark) >= _MIN_MARKS:
            lines = texts.filter(pc.not_equal(texts, ""))
            marked = lines.filter(pc.match_substring(lines, kind.mark))
            merged = pc.sum(pc.not_equal(kind.merge_if_pieces(marked), marked)).as_py()
            # A line of two words has one mark of byte-level pieces, which does not show it to be in pieces.
            if merged >= kind.min_share * len(lines) and (name == "bytes" or merged >= 0.95 * len(marked)):
                return name
    return "none"
