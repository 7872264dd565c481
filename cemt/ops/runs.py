"""Dividing a sequence into runs of about equal size."""

from itertools import pairwise

import numpy as np


def runs_of_size(sizes: np.ndarray, total: int) -> list[slice]:
    """Return slices that cover the items in order, and whose items' sizes sum to about `total`."""
    starts = np.unique(np.cumsum(sizes) // total, return_index=True)[1].tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(sizes)])]
