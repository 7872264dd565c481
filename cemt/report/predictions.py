"""Reading the table of one level's test rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.models.skill import WHAT_HELPS
from cemt.report.cells import defined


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


def notices_of(metrics: Mapping[str, Any]) -> list[str]:
    """Those of all levels, each once."""
    return list(dict.fromkeys(notice for figures in metrics.values() for notice in figures["notices"]))


def planted_rows(metrics: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """For each kind of planted error, as text: what it is, its sentences, the shares found and accepted."""
    kinds = metrics["sentence"]["planted"]["kinds"] if "sentence" in metrics else {}
    return [
        (row["error"], f"{row['sentences']:,}", f"{row['found']:.0%}", f"{row['accepted']:.0%}")
        for row in kinds.values()
    ]


def skill_notices(level: str, figures: Mapping[str, Any]) -> list[str]:
    """What to tell a user if the test figures are no better than guessing, or too few to say."""
    if undefined(level, figures):
        return []
    iroc, nce, (low, _) = figures["iroc"], figures["nce"], figures["intervals"]["iroc"]
    if not defined(low):
        return [
            f"{figures['sources']} test sentences are too few to say how good the {level} model is, so its "
            "figures have no intervals. Test on more, as data.folds=5 does in training."
        ]
    if low <= 0.5:
        return [
            f"The {level} model has shown no skill in telling right from wrong. Its IROC is {iroc:.2f} on "
            f"{figures['sources']:,} test sentences, which guessing (0.5) can reach by chance. "
            f"Do not rely on it. {WHAT_HELPS}"
        ]
    if defined(nce) and nce <= 0:
        return [
            f"The {level} model's probabilities have shown no skill: they do no better than one figure "
            f"for all (NCE {nce:.1%}), though its ranking beats chance. More sentences to calibrate on would "
            "help: give a larger data.val, or run `cemt evaluate --recalibrate`."
        ]
    return []
