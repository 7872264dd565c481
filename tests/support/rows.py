"""Training rows on disk."""

import numpy as np

from cemt.store.random_cache import RowFiles


def on_disk(folder, matrix, inputs, files=3):
    """The rows of a matrix whose first columns are the inputs, and whose others are the targets."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = RowFiles(folder, inputs)
    for part in np.array_split(matrix, files):
        rows.append(part)
    return rows
