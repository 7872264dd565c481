"""What a reader of a level's figures should be told, such as that they are undefined or show no skill."""

from collections.abc import Mapping
from typing import Any

from cemt.levels import LEVELS
from cemt.models.skill import WHAT_HELPS
from cemt.report.cells import defined


def are_probabilities(metrics: Mapping[str, Any]) -> bool:
    """Tell whether a level's metrics are those of probabilities, and not of uncalibrated scores."""
    return metrics["output"] == "p_correct"


def is_on_validation(metrics: Mapping[str, Any]) -> bool:
    """Tell whether a level's figures are the validation split's, as they are if the test set is blind."""
    return metrics.get("split") == "validation"


def why_undefined(level: str, figures: Mapping[str, Any], where: str = "") -> str | None:
    """Return a sentence that says why the figures have no IROC, or None if they have one."""
    rows = f"test {LEVELS[level].noun}s{where}"
    if not figures["rows"]:
        return f"There are no {rows}."
    if figures["correct_rate"] in (0, 1):
        label = "correct" if figures["correct_rate"] else "wrong"
        return f"The {rows} are all of one class ({label}), so IROC, NCE and ROC are undefined."
    return None


def notices_of(metrics: Mapping[str, Any]) -> list[str]:
    """Return the notices of all levels, each once."""
    return list(dict.fromkeys(notice for figures in metrics.values() for notice in figures["notices"]))


def skill_notices(level: str, figures: Mapping[str, Any]) -> list[str]:
    """Return a notice if the test figures are no better than guessing, or rest on too few sentences."""
    if why_undefined(level, figures):
        return []
    model = f"{LEVELS[level].noun} model"
    lowest_iroc, _ = figures["intervals"]["iroc"]
    if not defined(lowest_iroc):
        return [
            f"{figures['sources']} held-out sentences are too few to say how good the {model} is, so its "
            "figures have no intervals. Test on more, as data.folds=5 does in training."
        ]
    if lowest_iroc <= 0.5:
        return [
            f"The {model} has shown no skill in telling right from wrong. Its IROC is {figures['iroc']:.2f} "
            f"on {figures['sources']:,} held-out sentences, which guessing (0.5) can reach by chance. "
            f"Do not rely on it. {WHAT_HELPS}"
        ]
    if defined(figures["nce"]) and figures["nce"] <= 0:
        return [
            f"The {model}'s probabilities have shown no skill: they do no better than one figure for all "
            f"(NCE {figures['nce']:.1%}), though its ranking beats chance. More sentences to calibrate on "
            "would help: give a larger data.val, or run `cemt evaluate --recalibrate`."
        ]
    return []
