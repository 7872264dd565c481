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
_MAX_RUNS = 8  # for one text


class Run(NamedTuple):
    """Copies of a unit, of which the last may be cut off."""

    offsets: np.ndarray  # the offset of each letter in the text
    period: int  # letters in the unit
    weight: float  # the unit's length, in letters of English

    @property
    def copies(self) -> int:
        """The number of complete copies."""
        return len(self.offsets) // self.period


@inline
def _keep_letters(text: np.ndarray, table: Tables, letters: np.ndarray) -> int:
    """Copy a text's letters and digits to `letters` in lower case, and return their number."""
    count = 0
    for code in text:
        index = np.uint32(min(code, len(table.weights) - 1))
        letters[count] = code + table.lower[index]
        count += table.weights[index] > 0
    return count


@inline
def _is_run(size: int, period: int, min_repeated: int) -> bool:
    return size >= 2 * period and (size >= 4 * period or size - period >= min_repeated)


@kernel
def _search(texts: Rows, table: Tables, min_repeated: int, scratch: Rows, out: np.ndarray) -> int:
    """Write the row, first letter, size and period of each run, and return their number.

    The distance back to the last occurrence of three letters is a guess at a period. It is followed both ways
    for as long as it holds, and the next guess is made where it fails.
    """
    letters, seen = scratch
    total = base = 0
    for row in range(len(texts[1]) - 1):
        count = _keep_letters(row_of(texts, row), table, letters)
        limit = total + _MAX_RUNS
        end = 0
        for i in range(2, count):
            slot = np.uint64((letters[i] * 961 + letters[i - 1] * 31 + letters[i - 2]) & (_SLOTS - 1))
            last = seen[slot] - base
            seen[slot] = base + i
            if letters[i] == letters[i - 1] == letters[i - 2]:
                last = i - 1
            if last < 1 or i < end or letters[last] != letters[i]:
                continue
            period = i - last
            start = last
            end = i
            while start > max(last - _FURTHEST_BACK, 0) and letters[start - 1] == letters[start - 1 + period]:
                start -= 1
            while end < count and letters[end] == letters[end - period]:
                end += 1
            if _is_run(end - start, period, min_repeated):
                # Once a text has its quota of runs, a longer one replaces the last.
                total -= total == limit and end - start > out[total - 1, 2]
                if total < limit:
                    out[total, 0], out[total, 1] = row, start
                    out[total, 2], out[total, 3] = end - start, period
                    total += 1
        base += count
    return total


def find_runs(texts: Ragged, min_repeated: int) -> dict[int, list[Run]]:
    """Return by row the runs with four copies, or with fewer that repeat at least `min_repeated` letters."""
    table = tables()
    scratch = np.empty(texts.lengths.max(initial=0), np.int64), np.zeros(_SLOTS, np.int64)
    out = np.empty((len(texts) * _MAX_RUNS, 4), np.int32)
    runs = defaultdict(list)
    for row, start, size, period in out[: _search(texts.arrays, table, min_repeated, scratch, out)].tolist():
        weights = table.weights.take(texts[row], mode="clip")
        offsets = weights.nonzero()[0][start : start + size]
        runs[row].append(Run(offsets, period, float(weights[offsets[:period]].sum())))
    return dict(runs)
