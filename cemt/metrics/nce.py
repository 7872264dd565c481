"""Normalised cross entropy."""

from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric


def losses(probabilities: Tensor, labels: Tensor) -> Tensor:
    """Return each example's negative log-likelihood."""
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError("NCE needs probabilities, between 0 and 1.")
    return torch.nn.functional.binary_cross_entropy(probabilities.double(), labels.double(), reduction="none")


def nce(loss: Tensor, correct: Tensor, total: Tensor) -> Tensor:
    """Return the share by which `loss` is below that of always predicting the rate of correct examples.

    The arguments are sums over the examples. With one class the result is NaN.
    """
    baseline = -torch.xlogy(correct, correct / total) - torch.xlogy(total - correct, 1 - correct / total)
    return torch.where(baseline > 0, 1 - loss / baseline, torch.nan)


class NCE(Metric):
    """Normalised cross entropy: 0 for probabilities no better than a constant, 1 for perfect ones."""

    higher_is_better = True
    full_state_update = False
    sums: Tensor  # of the loss, the correct examples and all examples

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.add_state("sums", torch.zeros(3, dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, probabilities: Tensor, labels: Tensor) -> None:
        self.sums += torch.stack(
            [losses(probabilities, labels).sum(), labels.double().sum(), self.sums.new_tensor(labels.numel())]
        )

    def compute(self) -> Tensor:
        return nce(*self.sums)
