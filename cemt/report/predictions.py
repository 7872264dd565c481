"""Reading the table of one level's test rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa


def confidence(table: pa.Table, metrics: Mapping[str, Any]) -> np.ndarray:
    """The column that the level's metrics name, turned so that higher is likelier correct."""
    values = table[metrics["output"]].to_numpy()
    return -values if metrics["lower_is_better"] else values


def are_probabilities(metrics: Mapping[str, Any]) -> bool:
    return metrics["output"] == "p_correct"


def undefined(level: str, figures: Mapping[str, Any], where: str = "") -> str | None:
    """Why there is no IROC, if there is none."""
    if not figures["rows"]:
        return f"There are no test {level}s{where}."
    if figures["correct_rate"] in (0, 1):
        which = "correct" if figures["correct_rate"] else "wrong"
        return f"The test {level}s{where} are all of one class ({which}), so IROC, NCE and ROC are undefined."
    return None
