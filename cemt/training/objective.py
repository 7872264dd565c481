"""The one figure by which the jobs of a sweep are compared."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any


def validation_loss(metrics: Mapping[str, Any]) -> float:
    """Return the mean of the levels' validation losses, or infinity if no model was trained."""
    losses = [figures["validation"]["loss"] for figures in metrics.values() if "validation" in figures]
    return fmean(losses) if losses and None not in losses else math.inf
