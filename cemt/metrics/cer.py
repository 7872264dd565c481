"""The classification error rate."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from cemt.metrics.roc import tally


def _candidate_thresholds(scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return every threshold between and beyond the scores, and the correct and wrong rows below each."""
    values, correct, wrong = tally(scores.double(), labels)
    infinity = values.new_tensor([torch.inf])
    thresholds = torch.cat([-infinity, (values[:-1] + values[1:]) / 2, infinity])
    zero = values.new_zeros(1)
    return thresholds, torch.cat([zero, correct.cumsum(0)]), torch.cat([zero, wrong.cumsum(0)])


def best_threshold(scores: Tensor, labels: Tensor) -> float:
    """Return the threshold that makes the fewest errors."""
    thresholds, correct, wrong = _candidate_thresholds(scores, labels)
    return float(thresholds[(correct - wrong).argmin()])


def best_mcc_threshold(scores: Tensor, labels: Tensor) -> float:
    """Return the threshold with the highest Matthews correlation. If few rows are wrong, it rejects more."""
    thresholds, correct, wrong = _candidate_thresholds(scores, labels)
    rejected = correct + wrong
    accepted = rejected[-1] - rejected
    scaled_mcc = (wrong * correct[-1] - correct * wrong[-1]) / (rejected * accepted).sqrt()
    return float(thresholds[scaled_mcc.nan_to_num(0).argmax()])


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
