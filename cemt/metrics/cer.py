"""The classification error rate."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from cemt.metrics.roc import tally


def best_threshold(scores: Tensor, labels: Tensor) -> float:
    """The threshold with the fewest errors: midway between two scores, or beyond them all."""
    values, correct, wrong = tally(scores.double(), labels)
    edge = values.new_tensor([torch.inf])
    thresholds = torch.cat([-edge, (values[:-1] + values[1:]) / 2, edge])
    extra_errors = torch.cat([values.new_zeros(1), (correct - wrong).cumsum(0)])
    return float(thresholds[extra_errors.argmin()])


class CER(Metric):
    """The share of examples misjudged by accepting those that score above the threshold."""

    higher_is_better = False
    full_state_update = False
    errors: Tensor
    total: Tensor

    def __init__(self, threshold: float = 0.5, **options: Any) -> None:
        super().__init__(**options)
        self.threshold = threshold
        self.add_state("errors", torch.tensor(0), dist_reduce_fx="sum")
        self.add_state("total", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, scores: Tensor, labels: Tensor) -> None:
        self.errors += ((scores.double() > self.threshold) != labels.bool()).sum()
        self.total += labels.numel()

    def compute(self) -> Tensor:
        return self.errors.double() / self.total
