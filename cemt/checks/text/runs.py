"""Finding runs: stretches of text in which the same letters come over and over.

Case, spaces and punctuation are left out, so one search serves words, sentences and scripts without spaces.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from cemt.checks.text.characters import Tables, tables
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Ragged, Rows, row_of

_SLOTS = 1 << 14
_FURTHEST_BACK = 500  # letters. A bound keeps the search linear.
_MOST_RUNS = 8  # for one text


class Run(NamedTuple):
    """Copies of a unit, of which the last may be cut off."""

    places: np.ndarray  # the offset of each letter in the text
    period: int  # letters in the unit
    weight: float  # the unit's length, in letters of English

    @property
    def copies(self) -> int:
        return len(self.places) // self.period


@inline
def _keep_letters(text: np.ndarray, table: Tables, letters: np.ndarray) -> int:
    count = 0
    for code in text:
        known = np.uint32(min(code, len(table.weights) - 1))
        letters[count] = code + table.lower[known]
        count += table.weights[known] > 0
    return count


@inline
def _is_run(size: int, period: int, least: int) -> bool:
    return size >= 2 * period and (size >= 4 * period or size - period >= least)


@kernel
def _search(texts: Rows, table: Tables, least: int, scratch: Rows, found: np.ndarray) -> int:
    """Write the row, first letter, size and period of each run, and give their number.

    The distance back to the last sight of three letters is a guess at a period. It is followed both ways
    for as long as it holds, and the next guess is made where it fails.
    """
    letters, seen = scratch
    total = base = 0
    for row in range(len(texts[1]) - 1):
        count = _keep_letters(row_of(texts, row), table, letters)
        room, end = total + _MOST_RUNS, 0
        for i in range(2, count):
            slot = np.uint64((letters[i] * 961 + letters[i - 1] * 31 + letters[i - 2]) & (_SLOTS - 1))
            last, seen[slot] = seen[slot] - base, base + i
            if letters[i] == letters[i - 1] == letters[i - 2]:
                last = i - 1
            if last < 1 or i < end or letters[last] != letters[i]:
                continue
            period, start, end = i - last, last, i
            while start > max(last - _FURTHEST_BACK, 0) and letters[start - 1] == letters[start - 1 + period]:
                start -= 1
            while end < count and letters[end] == letters[end - period]:
                end += 1
            if _is_run(end - start, period, least):
                # When the room is full, a longer run takes the last place.
                total -= total == room and end - start > found[total - 1, 2]
                if total < room:
                    found[total, 0], found[total, 1] = row, start
                    found[total, 2], found[total, 3] = end - start, period
                    total += 1
        base += count
    return total


def find_runs(texts: Ragged, least: int) -> dict[int, list[Run]]:
    """By row, the runs with four copies, or with fewer that repeat at least `least` letters."""
    table = tables()
    scratch = np.empty(texts.lengths.max(initial=0), np.int64), np.zeros(_SLOTS, np.int64)
    found = np.empty((len(texts) * _MOST_RUNS, 4), np.int32)
    runs = defaultdict(list)
    for row, start, size, period in found[: _search(texts.arrays, table, least, scratch, found)].tolist():
        weights = table.weights.take(texts[row], mode="clip")
        places = weights.nonzero()[0][start : start + size]
        runs[row].append(Run(places, period, float(weights[places[:period]].sum())))
    return dict(runs)
