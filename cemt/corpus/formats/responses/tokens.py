"""Finding the tokens of the answer among all that a model generated.

Reasoning may come before them, and a stop string or an end-of-turn token after. Servers also differ in how
they spell a token, so tokens and text are compared as bytes without white space.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import Any

from cemt.corpus.formats.responses.reasoning import CLOSING_TAGS
from cemt.corpus.lists import is_number
from cemt.corpus.subwords import from_alphabet, from_fallback, to_fallback

UNLIKELY = -20.0  # stands for -9999, which marks a token outside the likeliest twenty

_LOST = "\ufffd".encode()  # Some servers write this for a part of a character.
_SPECIAL = re.compile(r"<(?:/|\||｜)?(?:\w|▁){1,40}(?:\||｜)?>".encode())  # as `</s>` and `<|im_end|>`
_SLACK = 0.25  # Tokens that do not spell the text may differ from it by this share of its size.

Scored = tuple[list[str], list[float]]  # tokens, and the log-probability of each


def answer_tokens(entries: Any, text: str) -> Scored | None:
    """The tokens that spell the text, then those after it as empty ones. None if the entries are unusable.

    Each entry has a `token`, a `logprob` and perhaps the token's `bytes`.
    """
    try:
        values = [_logprob(entry["logprob"]) for entry in entries]
        tokens = [entry["token"] for entry in entries]
        if "".join(tokens).strip() == text:
            return tokens, values
        pieces = [_bytes(entry["token"], entry.get("bytes")) for entry in entries]
    except (KeyError, TypeError, ValueError):
        return None
    first = _reasoning_length(pieces, text)
    return _match(pieces[first:], values[first:], text.encode()) if first < len(pieces) else None


def _logprob(value: Any) -> float:
    if value is None or value <= -9999:
        return UNLIKELY
    if not (is_number(value) and value < 1e-3):
        raise ValueError("not a log-probability")
    return value


def _bytes(token: str, codes: Sequence[int] | None) -> bytes:
    if codes:
        return bytes(list(codes))
    if token.startswith("bytes:"):  # as in `bytes:\xe2\x80`
        return token.removeprefix("bytes:").encode().decode("unicode_escape").encode("latin-1")
    return token.encode()


def _reasoning_length(pieces: list[bytes], text: str) -> int:
    """How many pieces there are up to the last tag that closes reasoning, with the blank ones after it."""
    spelled = b"".join(pieces)
    tags = [tag.encode() for tag in CLOSING_TAGS if tag not in text and tag.encode() in spelled]
    if not tags:
        return 0
    end = max(spelled.rfind(tag) + len(tag) for tag in tags)
    count = bisect_right(list(accumulate(map(len, pieces))), end)
    while count < len(pieces) and not pieces[count].replace("Ċ".encode(), b"").strip():  # Ċ is a newline.
        count += 1
    return count


def _match(pieces: list[bytes], values: list[float], text: bytes) -> Scored | None:
    """Find the text in some spelling of the pieces. Failing that, take them all if they are about as long."""
    wanted = _without_spaces(text)
    sizes = []
    for spelling in _spellings(pieces, text):
        unspaced = list(map(_without_spaces, spelling))
        offsets = list(accumulate(map(len, unspaced), initial=0))
        spelled = _mask_special(b"".join(unspaced), wanted)
        if (start := _find(wanted, spelled, offsets)) >= 0:
            first = bisect_right(offsets, start) - 1 if start else 0
            parts = [wanted[max(a - start, 0) : b - start] for a, b in pairwise(offsets[first:])]
            return list(map(to_fallback, parts)), values[first:]
        sizes.append(len(spelled) - spelled.count(0))
    if any(size and abs(size - len(wanted)) <= max(4, _SLACK * len(wanted)) for size in sizes):
        return list(map(to_fallback, pieces)), values
    return None


def _spellings(pieces: list[bytes], text: bytes) -> Iterator[list[bytes]]:
    """What the pieces spell as they are, as SentencePiece's, as byte-level ones, and with lost bytes."""
    yield pieces
    tokens = list(map(to_fallback, pieces))
    yield [from_fallback(token.replace("▁", " ")) for token in tokens]
    yield list(map(from_alphabet, tokens))
    if _LOST in (spelled := b"".join(pieces)) and _LOST not in text:
        yield _restore_lost_bytes(pieces, spelled.removesuffix(spelled.lstrip()) + text)


def _without_spaces(data: bytes) -> bytes:
    return b"".join(data.split())


def _mask_special(spelled: bytes, text: bytes) -> bytes:
    """Overwrite special tokens with zeros, unless the text has them too, so nothing is found inside one."""
    return _SPECIAL.sub(lambda token: token[0] if token[0] in text else bytes(len(token[0])), spelled)


def _find(text: bytes, spelled: bytes, offsets: list[int]) -> int:
    """Where the text last stands in whole tokens, or else where it last stands at all, or -1."""
    ends = set(offsets)
    at_boundaries = (start for start in reversed(offsets) if start + len(text) in ends)
    return next((start for start in at_boundaries if spelled.startswith(text, start)), spelled.rfind(text))


def _restore_lost_bytes(pieces: Sequence[bytes], text: bytes) -> list[bytes]:
    """Replace pieces that lost their bytes by equal shares of the text between their neighbours."""
    restored = []
    position = 0
    runs = [list(run) for _, run in groupby(pieces, lambda piece: _LOST in piece)]
    for run, following in pairwise([*runs, [_LOST]]):
        if _LOST in run[0]:
            end = text.find(b"".join(following), position + len(run))
            end = text.find(following[0], position + len(run)) if end < 0 else end
            size = (len(text) if end < 0 else end) - position
            run = [
                text[position + n * size // len(run) : position + (n + 1) * size // len(run)]
                for n in range(len(run))
            ]
        restored += run
        position += sum(map(len, run))
    return restored
