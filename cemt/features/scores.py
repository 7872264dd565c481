"""The system's named scores, which with several systems say whose each hypothesis is."""

import numpy as np

from cemt.features.context import Context, shared
from cemt.features.inputs import SEARCH
from cemt.features.registry import Columns


@shared
def named_scores(context: Context) -> Columns:
    names, given = context.inputs.score_names, context.batch.scores
    matrix = given.matrix(names) if given else np.zeros((len(names), len(context.batch.hypotheses)))
    return dict(zip(names, matrix, strict=True))


def by_system(context: Context) -> Columns:
    """For each system, a mask of its hypotheses."""
    return {name: row != 0 for name, row in named_scores(context).items() if not name.startswith(SEARCH)}
