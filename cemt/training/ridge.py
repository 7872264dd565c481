"""Ridge regression from sums of products, with the penalty that cross-validation finds best."""

from collections.abc import Sequence

import numpy as np


def ridge(
    blocks: Sequence[np.ndarray], penalties: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The weights from all blocks, and those without each block.

    A block is the products of its centred columns, the target's first. A penalty has a value for each input.
    """

    def weights(sums: np.ndarray, penalty: np.ndarray) -> np.ndarray:
        return np.linalg.solve(sums[1:, 1:] + np.diag(penalty), sums[1:, 0])

    total, errors, others = np.sum(blocks, axis=0), np.zeros(len(penalties)), []
    for own in blocks:
        others.append([weights(total - own, penalty) for penalty in penalties])
        errors += [fit @ own[1:, 1:] @ fit - 2 * fit @ own[1:, 0] for fit in others[-1]]
    best = int(errors.argmin())
    return weights(total, penalties[best]), [fits[best] for fits in others]
