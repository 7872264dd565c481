"""All the figures of one set of predictions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.functional.classification import binary_calibration_error

from cemt.metrics.cer import CER, best_threshold
from cemt.metrics.nce import NCE
from cemt.metrics.roc import IROC
from cemt.metrics.tally import Tally


def _value(metric: Metric, scores: Tensor, labels: Tensor) -> float:
    metric.update(scores, labels)
    return float(metric.compute())


def _pearson(a: Tensor, b: Tensor) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (a.norm() * b.norm()))


def _ranks(values: Tensor) -> Tensor:
    _, level, counts = torch.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum(0) - counts.double() / 2)[level]


def summarise(
    scores: np.ndarray,
    labels: np.ndarray,
    accepted: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray | None,
    seed: int,
    *,
    probabilities: bool = True,
) -> dict[str, Any]:
    """Figures as fractions; NaN where the data do not define one.

    Args:
        scores: higher for likelier correct. Unless they are `probabilities`, there is no NCE or ECE.
        accepted: each decision at the threshold that was best on validation data.
        sources: each row's source sentence, for the intervals.
        targets: the raw scores that the labels came from, if any.
    """
    if not len(labels):
        return {"rows": 0}
    p, y, decided = torch.tensor(scores), torch.tensor(labels).long(), torch.tensor(accepted)
    rate, rejected, wrong = float(y.double().mean()), (~decided).double(), 1 - y.double()
    figures: dict[str, Any] = {
        "iroc": _value(IROC(), p, y),
        "cer": _value(CER(), decided, y),
        "nce": _value(NCE(), p, y) if probabilities else np.nan,
        "ece": float(binary_calibration_error(p, y, n_bins=15)) if probabilities else np.nan,
        "mcc": float(np.nan_to_num(_pearson(rejected, wrong))),
        "f1_wrong": float(2 * (rejected @ wrong) / (rejected.sum() + wrong.sum())),
        "cer_test_optimised": _value(CER(best_threshold(p, y)), p, y),
        "cer_baseline": min(rate, 1 - rate),
    }
    if targets is not None:
        raw = torch.tensor(targets)
        figures |= {"pearson": _pearson(p, raw), "spearman": _pearson(_ranks(p), _ranks(raw))}
    distinct, numbers = np.unique(sources, return_inverse=True)
    tally = Tally(Tally.edges_of(scores), len(distinct))
    tally.update(scores, labels, accepted, numbers, probabilities)
    return figures | {
        "correct_rate": rate,
        "rows": len(y),
        "sources": len(distinct),
        "intervals": tally.figures(seed)["intervals"],
    }
