"""Measuring a fitted predictor on validation rows."""

import numpy as np
import torch

from cemt.metrics.nce import losses, nce
from cemt.metrics.roc import iroc, tally


def iroc_of(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return the area under the ROC curve, or 0.5 if the labels are all of one class."""
    return float(iroc(*tally(torch.tensor(scores), torch.tensor(labels))[1:]).nan_to_num(0.5))


def log_loss_and_nce(probabilities: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the mean log loss and the NCE. The NCE is NaN if the labels are all of one class."""
    total = losses(torch.tensor(probabilities), torch.tensor(labels)).sum()
    return float(total) / len(labels), float(nce(total, *torch.tensor([labels.sum(), len(labels)]).double()))
