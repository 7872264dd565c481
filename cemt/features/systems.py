"""Which hypothesis of a list is which system's."""

import numpy as np

from cemt.features.context import Context, present, shared


@shared
def by_system(context: Context) -> dict[str, np.ndarray]:
    """For each system, a mask of its hypotheses."""
    names = context.inputs.score_names
    return dict(zip(names, present(context.batch.scores).matrix(names) != 0, strict=True))
