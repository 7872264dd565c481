"""Pieces of markup, and how those of a source are matched with those of its translation.

Patterns in the markup modules are kept as strings, which `re` compiles on first use.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cemt.checks.findings import Finding, shortened

MAX_FINDINGS = 5  # for one pair


class Piece(NamedTuple):
    """A tag, a placeholder or a link in a text."""

    noun: str  # what a message calls it
    text: str
    start: int
    end: int
    key: str  # equal for pieces that do the same thing
    name: str = ""
    sure: bool = True  # False if it may be prose, as `<Enter>` and the `%i` of `100%ig` are
    spaced: bool = False  # whether it has spaces that break it, as `< b>` and `% s` have


class Texts(NamedTuple):
    """A source and its translation."""

    source: str
    target: str
    source_language: str | None  # without its script and region
    target_language: str | None
    tokenised: bool  # whether a tokeniser has cut up the translation alone, so that spaces mean nothing


class Match(NamedTuple):
    """The pieces that both sides have, those of the source alone, and those of the translation alone."""

    paired: list[tuple[Piece, Piece]]
    lost: list[Piece]
    added: list[Piece]


def looks_tokenised(text: str) -> bool:
    """Return whether commas and full stops stand apart from the words."""
    return bool(re.search(r" [.,。，](?: |$)", text)) and not re.search(r"[^\W\d](?:, |\.$)|</\w", text)


def blanked(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Return the text with spaces in the spans, which may overlap."""
    parts: list[str] = []
    blanked_to = 0
    for start, end in sorted(spans):
        if end > blanked_to:
            parts += text[blanked_to:start], " " * (end - max(start, blanked_to))
            blanked_to = end
    return "".join([*parts, text[blanked_to:]])


def confirmed(pieces: list[Piece], others: list[Piece]) -> list[Piece]:
    """Return the sure pieces, and the doubtful ones that the other side's sure ones need as partners."""
    if all(piece.sure for piece in pieces):
        return pieces
    needed = Counter(piece.key for piece in others if piece.sure)
    needed.subtract(piece.key for piece in pieces if piece.sure)
    accepted = []
    for piece in sorted(pieces, key=lambda piece: piece.spaced):
        if piece.sure or needed[piece.key] > 0:
            accepted.append(piece)
            needed[piece.key] -= not piece.sure
    return sorted(accepted, key=lambda piece: piece.start)


def match(source: list[Piece], target: list[Piece]) -> Match:
    """Pair the pieces that have the same key, in the order of the texts."""
    unpaired: defaultdict[str, deque[Piece]] = defaultdict(deque)
    for piece in target:
        unpaired[piece.key].append(piece)
    paired, lost = [], []
    for piece in source:
        if unpaired[piece.key]:
            paired.append((piece, unpaired[piece.key].popleft()))
        else:
            lost.append(piece)
    added = sorted((piece for rest in unpaired.values() for piece in rest), key=lambda piece: piece.start)
    return Match(paired, lost, added)


def finding(message: str, old: Piece | None, new: Piece | None, critical: bool = True) -> Finding:
    """Build a finding about a piece of the source (`old`), a piece of the translation (`new`), or both."""
    span, source_span = ((piece.start, piece.end) if piece else (0, 0) for piece in (new, old))
    return Finding("markup", critical, message, *span, *source_span)


def difference(old: Piece | None, new: Piece | None, critical: bool = True) -> Finding:
    """Build the finding that a piece was changed, lost (`new` is None) or added (`old` is None)."""
    was, now = (shortened(piece.text, 80) if piece else "" for piece in (old, new))
    if old and new:
        if was == now:  # They differ after the cut.
            letters = enumerate(zip_longest(old.text, new.text))
            start = max(next((index for index, (one, other) in letters if one != other), 0) - 20, 0)
            was, now = (f"…{shortened(piece.text[start:])}" for piece in (old, new))
        return finding(f"The source has the {old.noun} {was}; the translation has {now}.", old, new, critical)
    if old:
        return finding(f"The translation lacks the {old.noun} {was}.", old, new, critical)
    assert new
    return finding(f"The translation adds the {new.noun} {now}.", old, new, critical)


def differences(matched: Match, texts: Texts) -> Iterator[Finding]:
    """Yield critical findings for the pieces that spaces have broken, and those changed, lost or added."""
    if not texts.tokenised:
        yield from (difference(old, new) for old, new in matched.paired if new.spaced and not old.spaced)
    for old, new in zip_longest(matched.lost[:MAX_FINDINGS], matched.added[:MAX_FINDINGS]):
        yield difference(old, new or remains(old, matched, texts))


def remains(lost: Piece, matched: Match, texts: Texts) -> Piece | None:
    """Return what is left of a lost piece in the translation, such as `{name` or `/b>`, or None."""
    name = re.escape(lost.name)
    opening = "[<{%$＜｛％][<{(（/$ ]{0,3}"
    closing = r"(?:[>}＞｝]{1,3}|\)[sd]\b)"
    if name:
        pattern = rf"{opening}{name}\b(?:{closing}|[)）]\w?)?|[/(]?\b{name}{closing}"
    else:
        pattern = rf"(?<!\d)(?i:[%％]{re.escape(lost.text[1:])})"
    remnant = re.search(pattern, blanked(texts.target, [(new.start, new.end) for _, new in matched.paired]))
    if not remnant or remnant[0] in texts.source.replace(lost.text, ""):
        return None
    return Piece(lost.noun, remnant[0], *remnant.span(), "")
