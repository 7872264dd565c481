"""Training rows on disk."""

import numpy as np


def on_disk(folder, matrix, files=3):
    from cemt.store.random_cache import Rows  # The kernels' tests run without torch.

    rows = Rows(folder, matrix.shape[1])
    for part in np.array_split(matrix, files):
        rows.append(part)
    return rows
