"""Word alignments as sets of links, and symmetrising the two directions (Koehn et al., 2003)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cemt.ops.hashing import pair, unpair
from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

HEURISTICS = "grow-diag-final-and", "intersection", "union"


def _starts(pairs: int, rows: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Return offsets that number source positions across all pairs, so that a link sorts as a single key."""
    widths = np.zeros(pairs, np.int32)
    np.maximum.at(widths, rows, source.astype(np.int32) + 1)
    return offsets_of(widths)


@dataclass(frozen=True, eq=False)
class Links:
    """The word alignments of many sentence pairs.

    Pair n has the links `offsets[n]:offsets[n + 1]`, distinct and sorted by source, then by target.
    """

    offsets: np.ndarray  # int64
    source: np.ndarray  # int32 positions in the sentence, from 0
    target: np.ndarray

    @classmethod
    def of(cls, pairs: int, rows: np.ndarray, source: np.ndarray, target: np.ndarray) -> "Links":
        """Build alignments from each link's sentence pair and positions, in any order and with repeats."""
        starts = _starts(pairs, rows, source)
        keys = np.sort(pair(starts[rows] + source, target))
        sources, target = unpair(keys[np.diff(keys, prepend=-1) > 0])
        offsets = np.searchsorted(sources, starts)
        return cls(offsets, (sources - np.repeat(starts[:-1], np.diff(offsets))).astype(np.int32), target)

    @classmethod
    def between(cls, forward: Ragged, reverse: Ragged) -> "Links":
        """Return the union of two directed alignments.

        `forward` has each target word's source position, and `reverse` the opposite. -1 means no link.
        """
        rows = np.concatenate([forward.rows, reverse.rows])
        source = np.concatenate([forward.tokens, reverse.positions])
        target = np.concatenate([forward.positions, reverse.tokens])
        linked = (source >= 0) & (target >= 0)
        return cls.of(len(forward), rows[linked], source[linked], target[linked])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def rows(self) -> np.ndarray:
        """For each link, the index of its sentence pair."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def find(self, rows: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the indices of these links, all of which must be present."""
        starts = _starts(len(self), self.rows, self.source)
        return np.searchsorted(
            pair(starts[self.rows] + self.source, self.target), pair(starts[rows] + source, target)
        )

    def filter(self, mask: np.ndarray) -> "Links":
        """Return the alignments with only the links for which the mask is true."""
        return Links(offsets_of(mask)[self.offsets], self.source[mask], self.target[mask])

    def tolist(self) -> list[list[tuple[int, int]]]:
        """Return for each sentence pair a list of its (source position, target position) links."""
        links = list(zip(self.source.tolist(), self.target.tolist(), strict=True))
        return [links[start:stop] for start, stop in pairwise(self.offsets.tolist())]


@inline
def _touches(source: np.ndarray, target: np.ndarray, selected: np.ndarray, link: int) -> bool:
    """Return whether one of a link's eight neighbours is selected. Sorting has put them close by."""
    for step in (-1, 1):
        other = link + step
        while 0 <= other < len(selected) and abs(source[other] - source[link]) <= 1:
            if selected[other] and abs(target[other] - target[link]) <= 1:
                return True
            other += step
    return False


@inline
def _grow_pair(
    source: np.ndarray, target: np.ndarray, forward: np.ndarray, selected: np.ndarray, unaligned: np.ndarray
) -> None:
    """Run grow-diag-final-and on one sentence pair, adding links to the mask `selected`.

    Invariant: `unaligned[0]` and `unaligned[1]` mark the source and target words without a selected link.
    """
    for link in range(len(selected)):
        unaligned[0, source[link]] = unaligned[1, target[link]] = True
    for link in range(len(selected)):
        if selected[link]:
            unaligned[0, source[link]] = unaligned[1, target[link]] = False
    growing = True
    while growing:
        growing = False
        for link in range(len(selected)):
            if (unaligned[0, source[link]] or unaligned[1, target[link]]) and _touches(
                source, target, selected, link
            ):
                selected[link] = growing = True
                unaligned[0, source[link]] = unaligned[1, target[link]] = False
    for direction in (True, False):
        for link in range(len(selected)):
            if forward[link] == direction and unaligned[0, source[link]] and unaligned[1, target[link]]:
                selected[link] = True
                unaligned[0, source[link]] = unaligned[1, target[link]] = False


@kernel
def _grow(
    source: Rows, target: np.ndarray, forward: np.ndarray, selected: np.ndarray, unaligned: np.ndarray
) -> None:
    offsets = source[1]
    for n in range(len(offsets) - 1):
        marks = row_of((forward, offsets), n), row_of((selected, offsets), n)
        _grow_pair(row_of(source, n), row_of((target, offsets), n), marks[0], marks[1], unaligned)


def symmetrise(forward: Ragged, reverse: Ragged, heuristic: str = HEURISTICS[0]) -> Links:
    """Merge the two directed alignments, given as `Links.between` takes them, into one.

    grow-diag-final-and starts from the links that both directions have. While it can, it adds a link of
    either that touches a selected one and aligns an unaligned word. Last come links between two unaligned
    words.
    """
    union = Links.between(forward, reverse)
    if heuristic == "union":
        return union
    is_forward = forward.tokens[forward.offsets[union.rows] + union.target] == union.source
    selected = is_forward & (reverse.tokens[reverse.offsets[union.rows] + union.source] == union.target)
    longest = max(forward.lengths.max(initial=0), reverse.lengths.max(initial=0))

    def part(start: int, stop: int) -> None:
        source = union.source, union.offsets[start : stop + 1]
        _grow(source, union.target, is_forward, selected, np.empty((2, longest), np.bool_))

    if heuristic != "intersection":
        in_parallel(part, 20 * np.diff(union.offsets))
    return union.filter(selected)
