"""Temporary: these have moved to `figures` and `predictions`."""

from cemt.evaluation.figures import measure
from cemt.evaluation.predictions import (
    first_of_each_source,
    prediction_rows,
    with_thresholds,
    write_predictions,
)

__all__ = ["first_of_each_source", "measure", "prediction_rows", "with_thresholds", "write_predictions"]
