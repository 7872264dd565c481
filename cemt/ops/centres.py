"""The centre of each N-best list: the first hypothesis with the argmin edit distance to all the others."""

import numpy as np

from cemt.ops.edit_distance import list_edit_distances, matrix_offsets
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Ragged, Rows, row_of


@inline
def argmin(totals: np.ndarray) -> int:
    """Return the index of the first minimum. A plain loop, so that it compiles for the GPU too."""
    best = 0
    for i in range(len(totals)):
        if totals[i] < totals[best]:
            best = i
    return best


@kernel
def _summarise(matrices: Rows, lists: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    """Write each matrix's row sums to `totals`, the centre's row to `out[0]` and the first to `out[1]`."""
    for n in range(len(lists) - 1):
        matrix = row_of(matrices, n)
        list_totals = row_of((totals, lists), n)
        for i in range(len(list_totals)):
            list_totals[i] = matrix[i * len(list_totals) : (i + 1) * len(list_totals)].sum()
        centre = matrix[argmin(list_totals) * len(list_totals) :]
        for i in range(len(list_totals)):
            out[0, lists[n] + i], out[1, lists[n] + i] = centre[i], matrix[i]


def centre_distances(hypotheses: Ragged, lists: np.ndarray) -> tuple[np.ndarray, ...]:
    """Compute on the CPU each hypothesis' distance summed over its list, to the centre, and to the first."""
    cells = matrix_offsets(lists)
    matrices = list_edit_distances(hypotheses, lists, cells), cells
    totals = np.empty(lists[-1] - lists[0], np.int64)
    out = np.empty((2, lists[-1] - lists[0]), np.int32)
    _summarise(matrices, lists - lists[0], totals, out)
    return totals, *out
