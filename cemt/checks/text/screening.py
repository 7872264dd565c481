"""What several checks have in common: shared results, masks of suspects, and spans."""

import numpy as np
import pyarrow.compute as pc

from cemt.checks.pairs import Pairs, Side
from cemt.ops.caching import cached_on_argument

Span = tuple[int, int]


@cached_on_argument
def has_variants(pairs: Pairs) -> np.ndarray:
    """A mask of the messages with a text for each plural form or gender, whose number varies by language."""
    return pairs.target.has(r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,|\{\s*\$\w+\s*->|\{\{PLURAL:")


def trimmed(text: str, start: int = 0, end: int | None = None) -> Span:
    """A span of a text, or all of it, without the spaces at its ends."""
    end = len(text) if end is None else end
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def place_after(text: str, share: float) -> int:
    """The offset after a share of a text, moved back to the start of a word if one is near."""
    at = int(len(text) * share)
    return text.rfind(" ", max(at - 15, 0), at) + 1 or at


def level_of(value: float, thresholds: tuple[float, float]) -> int:
    """0 for nothing, 1 above the threshold for a hint, and 2 above that for a critical finding."""
    return sum(bool(value > threshold) for threshold in thresholds)


def matching(side: Side, mask: np.ndarray, pattern: str) -> np.ndarray:
    """Like `mask & side.has(pattern)`, but it reads only the texts of the mask."""
    found = mask.copy()
    if mask.any():
        found[mask] = pc.match_substring_regex(side.texts.take(side.text_of[mask]), pattern)
    return found
