"""Learners: a function for each kind of model, which fits it to a `TrainingData`.

A model's config names its learner. The learner fits all the data's specs, which share its passes over the
rows, and returns an outcome for each: a `Learned`, or None if none of the spec's features varies.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.models import Calibration
from cemt.models.scorers import Scorer
from cemt.store import Table


@dataclass(frozen=True, eq=False)
class Learned:
    """A fitted scorer, before it has seen validation data.

    Attributes:
        calibration: a first one, which validation data then correct; None if the output is a score.
        note: a few words for the user, such as the best epoch.
        cross_fitted: scores rows that it was trained on, with priors that have not seen their labels.
        without_blocks: if it was fitted on validation data, the scorers that have not seen a block of them.
            With n scorers, list i of the data set is in block i % n.
    """

    scorer: Scorer
    calibration: Calibration | None
    note: str = ""
    cross_fitted: Callable[[Table], np.ndarray] | None = None
    without_blocks: Sequence[Scorer] = ()
