"""What several checks have in common: masks of suspects, severities and spans."""

import numpy as np
import pyarrow.compute as pc

from cemt.checks.pairs import Pairs, Side
from cemt.ops.caching import cached_on_argument

Span = tuple[int, int]


@cached_on_argument
def has_variants(pairs: Pairs) -> np.ndarray:
    """Return a mask of the messages with a text for each plural form or gender.

    Languages differ in how many such variants they need, so lengths and repeats mean nothing there.
    """
    return pairs.target.has(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,|\{\s*\$\w+\s*->|\{\{PLURAL:")


def trimmed(text: str, start: int = 0, end: int | None = None) -> Span:
    """Return a span of a text, or all of it, without the spaces at its ends."""
    end = len(text) if end is None else end
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def offset_after(text: str, share: float) -> int:
    """Return the offset after a share of a text, moved back to the start of a word if one is near."""
    offset = int(len(text) * share)
    return text.rfind(" ", max(offset - 15, 0), offset) + 1 or offset


def severity_of(value: float, thresholds: tuple[float, float]) -> int:
    """Return 0 for nothing, 1 above the threshold for a hint, and 2 above that for a critical finding."""
    return sum(bool(value > threshold) for threshold in thresholds)


def matching(side: Side, mask: np.ndarray, pattern: str) -> np.ndarray:
    """Return `mask & side.has(pattern)`, reading only the texts of the mask."""
    matches = mask.copy()
    if mask.any():
        matches[mask] = pc.match_substring_regex(side.texts.take(side.text_of[mask]), pattern)
    return matches
