"""Dividing a paragraph and its translation into passages that translate each other.

The network learns from sentences, and judges one passage at a time. So a paragraph of any length is read
whole, and a wrong sentence stands out as it would alone. A sentence that was left out or added has no
partner, and shares a passage with its neighbour.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from cemt.neural.pieces import MAX_SENTENCE, Pieces

_MAX_PASSAGE = 3 * MAX_SENTENCE  # pieces of both sides. Past it, the next sentence starts a new passage.
# Two passages are one if so many pieces match across the break, by this much better than within their own.
_MIN_MOVED, _MARGIN = 3, 0.1


@dataclass(frozen=True, eq=False)
class Encoded:
    """A text's pieces, with their states as `FrozenEncoder` gives them."""

    pieces: Pieces
    states: np.ndarray

    def __len__(self) -> int:
        return len(self.pieces)

    def unit_vectors(self, span: slice = slice(None)) -> torch.Tensor:
        """Return the last layer's states of a span of the pieces, at length 1."""
        return torch.nn.functional.normalize(
            torch.tensor(self.states["values"][span, -1], dtype=torch.float32)
        )


class Passage(NamedTuple):
    """A span of the source's pieces, and the span of the translation's that stands for it."""

    source: slice
    target: slice

    @property
    def size(self) -> int:
        return sum(span.stop - span.start for span in self)

    def through(self, last: "Passage") -> "Passage":
        """Return the passage from the start of this one to the end of another."""
        return Passage(*(slice(first.start, end.stop) for first, end in zip(self, last, strict=True)))


def passages(source: Encoded, target: Encoded) -> list[Passage]:
    """Return the passages in order. Together they cover every piece of both texts."""
    source_spans, target_spans = (
        [slice(*ends) for ends in pairwise(side.pieces.sentence_offsets.tolist())]
        for side in (source, target)
    )
    if len(source_spans) == len(target_spans) == 1:
        return [Passage(source_spans[0], target_spans[0])]
    source_means, target_means = (
        torch.nn.functional.normalize(torch.stack([side.unit_vectors(span).mean(0) for span in spans]))
        for side, spans in ((source, source_spans), (target, target_spans))
    )
    path = cheapest_path(1 - (source_means @ target_means.T).numpy())
    result, *pairs = [Passage(source_spans[row], target_spans[column]) for row, column in path]
    finished = []
    for pair in pairs:
        shares_a_sentence = pair.source.start < result.source.stop or pair.target.start < result.target.stop
        if result.size <= _MAX_PASSAGE and (
            shares_a_sentence or _are_entangled(source, target, result, pair)
        ):
            result = result.through(pair)
        else:
            finished.append(result)
            result = pair
    return [*finished, result]


def cheapest_path(costs: np.ndarray) -> list[tuple[int, int]]:
    """Return the cells from a matrix's first to its last with the least total cost (time warping)."""
    rows, columns = costs.shape
    totals = np.full((rows + 1, columns + 1), np.inf)
    totals[0, 0] = 0
    for row, row_costs in enumerate(costs):
        entering = np.minimum(totals[row, :-1], totals[row, 1:]) + row_costs
        along = row_costs.cumsum(dtype=np.float64)
        totals[row + 1, 1:] = np.minimum.accumulate(entering - along) + along
    path = [(rows, columns)]
    while path[-1] != (1, 1):
        row, column = path[-1]
        path.append(
            min([(row - 1, column - 1), (row - 1, column), (row, column - 1)], key=totals.__getitem__)
        )
    return [(row - 1, column - 1) for row, column in reversed(path)]


def mutual_links(cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the cells that are the greatest of both their row and their column."""
    nearest = cosines.argmax(1)
    linked = np.flatnonzero(cosines.argmax(0)[nearest] == np.arange(len(cosines)))
    return linked, nearest[linked]


def _are_entangled(source: Encoded, target: Encoded, first: Passage, second: Passage) -> bool:
    """Tell whether words have moved between two passages, as when the two sides end a sentence elsewhere."""
    both = first.through(second)
    cosines = (source.unit_vectors(both.source) @ target.unit_vectors(both.target).T).numpy()
    source_is_late, target_is_late = (
        np.arange(span.start, span.stop) >= late.start for span, late in zip(both, second, strict=True)
    )
    within = np.where(source_is_late[:, None] == target_is_late, cosines, -1)
    rows, columns = mutual_links(cosines)
    moved = cosines[rows, columns] > np.maximum(within.max(1)[rows], within.max(0)[columns]) + _MARGIN
    return bool(moved.sum() >= _MIN_MOVED)
