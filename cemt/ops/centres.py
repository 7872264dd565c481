"""The centre of each N-best list: the first hypothesis with the least edit distance to all the others."""

import numpy as np
from numpy.typing import ArrayLike

from cemt.ops.devices import resolve_device
from cemt.ops.edit_distance import list_edit_distances
from cemt.ops.launch import inline, kernel
from cemt.ops.ragged import Ragged, Rows, checked_offsets, row_of


@inline
def least(totals: np.ndarray) -> int:
    best = 0
    for i in range(len(totals)):
        if totals[i] < totals[best]:
            best = i
    return best


@kernel
def _summarise(matrices: Rows, lists: np.ndarray, totals: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(lists) - 1):
        matrix, own = row_of(matrices, n), row_of((totals, lists), n)
        for i in range(len(own)):
            own[i] = matrix[i * len(own) : (i + 1) * len(own)].sum()
        centre = matrix[least(own) * len(own) :]
        for i in range(len(own)):
            out[0, lists[n] + i], out[1, lists[n] + i] = centre[i], matrix[i]


def centre_distances(hypotheses: Ragged, lists: ArrayLike, device: str = "cpu") -> tuple[np.ndarray, ...]:
    """Each hypothesis' edit distance to all of its list together, to its centre and to its first.

    A GPU keeps the matrices to itself: they take longer to fetch than to compute.
    """
    lists = checked_offsets(lists, len(hypotheses))
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        return cuda.centre_distances(hypotheses, lists)
    totals, out = np.empty(lists[-1] - lists[0], np.int64), np.empty((2, lists[-1] - lists[0]), np.int32)
    _summarise(list_edit_distances(hypotheses, lists).arrays, lists - lists[0], totals, out)
    return totals, *out
