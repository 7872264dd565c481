"""The ways in which subword pieces spell text."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# GPT-2's alphabet writes a printable Latin-1 byte as itself, and the other bytes from U+0100 on.
_PRINTABLE = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_OTHERS = sorted(set(range(256)) - set(_PRINTABLE))
_BYTES = {256 + n: byte for n, byte in enumerate(_OTHERS)}
_FALLBACK = re.compile(rb"<0x([0-9A-F]{2})>")
_STRAY = re.compile("[\udc80-\udcff]")

# A line is judged alone, so that its neighbours cannot change it. These show that it is not in pieces.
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


def _sentencepiece(texts: pa.Array) -> pa.Array:
    joined = pc.replace_substring(texts, " ", "")
    if (split := np.asarray(pc.match_substring(joined, "<0x"))).any():
        whole = [from_fallback(text).decode(errors="replace") for text in joined.filter(split).to_pylist()]
        joined = pc.replace_with_mask(joined, split, pa.array(whole, pa.string()))
    plain = pc.match_substring_regex(texts, _NO_SENTENCEPIECES)
    return pc.if_else(plain, texts, pc.ascii_ltrim(pc.replace_substring(joined, "▁", " "), " "))


def _bpe(texts: pa.Array) -> pa.Array:
    plain = pc.match_substring_regex(texts, _NO_BPE)
    return pc.if_else(plain, texts, pc.replace_substring_regex(texts, "([^ ])@@( |$)", r"\1"))


def _byte_level(texts: pa.Array) -> pa.Array:
    def decoded(text: str) -> str:
        # Ġ is also a letter of Maltese, so it must start several pieces, and half of them.
        if text.count(" Ġ") >= max(2, text.count(" ") / 2) and "ġ" not in text:
            with suppress(UnicodeError):
                return text.replace(" ", "").translate(_BYTES).encode("latin-1").decode().lstrip(" ")
        return text

    return pa.array(map(decoded, texts.to_pylist()), pa.string())


# What shows that a text may be in pieces, and how to merge them. The order matters.
MERGES: dict[str, Callable[[pa.Array], pa.Array]] = {
    "@@": _bpe,
    "￭": lambda texts: pc.replace_substring_regex(texts, " ?￭ ?", ""),
    "Ġ": _byte_level,
    "▁": _sentencepiece,
}
