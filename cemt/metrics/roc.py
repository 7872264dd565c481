"""The area under the ROC curve, from scores on any scale."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat


def tally(scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the distinct scores, ascending, and how many correct and wrong examples have each."""
    values, inverse, counts = torch.unique(scores, return_inverse=True, return_counts=True)
    correct = counts.new_zeros(len(values), dtype=torch.float64).index_add_(0, inverse, labels.double())
    return values, correct, counts - correct


def iroc(correct: Tensor, wrong: Tensor) -> Tensor:
    """Return how often a correct example outscores a wrong one, where a tie counts as half.

    The arguments count the examples of each score, in ascending order along the last dimension.
    """
    return (correct * (wrong.cumsum(-1) - wrong / 2)).sum(-1) / (correct.sum(-1) * wrong.sum(-1))


class IROC(Metric):
    """The area under the ROC curve, or NaN with one class.

    Unlike torchmetrics' AUROC, it puts no sigmoid on scores outside [0, 1], which would turn them into ties.
    """

    higher_is_better = True
    full_state_update = False
    scores: list[Tensor]
    labels: list[Tensor]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("scores", [], dist_reduce_fx="cat")
        self.add_state("labels", [], dist_reduce_fx="cat")

    def update(self, scores: Tensor, labels: Tensor) -> None:
        self.scores.append(scores.flatten())
        self.labels.append(labels.flatten())

    def compute(self) -> Tensor:
        return iroc(*tally(dim_zero_cat(self.scores), dim_zero_cat(self.labels))[1:])
