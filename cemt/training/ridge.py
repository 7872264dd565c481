"""Ridge regression from sums of products, with the penalty that cross-validation finds best."""

from collections.abc import Sequence

import numpy as np


def ridge(
    blocks: Sequence[np.ndarray], penalties: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the weights that are fitted on all blocks, and those fitted without each block in turn.

    A block is the matrix of the summed products of its centred columns, of which the first is the target.
    A penalty has a value for each input.
    """

    def weights(sums: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        return np.linalg.solve(sums[1:, 1:] + np.diag(penalty), sums[1:, 0])

    total = np.sum(blocks, axis=0)
    errors, others = np.zeros(len(penalties)), []
    for block in blocks:
        others.append([weights(total - block, penalty) for penalty in penalties])
        errors += [fit @ block[1:, 1:] @ fit - 2 * fit @ block[1:, 0] for fit in others[-1]]
    best = int(errors.argmin())
    return weights(total, penalties[best]), [fits[best] for fits in others]
