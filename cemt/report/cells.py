"""Figures and settings as the text of table cells, the same in the terminal and in pages."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from cemt.levels import LEVELS

DASH = "–"
UNSET = "null"
TITLES = {
    "iroc": "IROC",
    "nce": "NCE",
    "cer": "CER",
    "cer_test_optimised": "CER, test-optimised",
    "cer_baseline": "Baseline CER",
    "ece": "ECE",
    "mcc": "MCC",
    "f1_wrong": "F1 of wrong",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "correct_rate": "Correct",
    "rows": "Rows",
    "loss": "Loss",
}
_PERCENTAGE = "z.1%"
_NUMBER_FORMATS = {
    **dict.fromkeys(("nce", "cer", "cer_test_optimised", "cer_baseline", "correct_rate"), _PERCENTAGE),
    "rows": ",",
    "loss": "z.4f",
}

Figures = Mapping[str, Any]


def defined(value: float | None) -> bool:
    """Tell whether a figure is a finite number. One that was NaN comes back from JSON as None."""
    return value is not None and math.isfinite(value)


def title(key: str) -> str:
    """Return the column title of a figure."""
    return TITLES.get(key, key)


def level_title(level: str) -> str:
    """Return a level's heading, such as `Source words`."""
    return f"{LEVELS[level].noun.capitalize()}s"


def number(value: float | None, key: str, sign: str = "") -> str:
    """Format a value of the figure `key`. A `sign` of `+` suits a difference."""
    return format(value, sign + _NUMBER_FORMATS.get(key, "z.3f")) if defined(value) else DASH


def cell(figures: Figures | None, key: str) -> str:
    """Format one of the figures, or give a dash if it is missing or undefined."""
    return number((figures or {}).get(key), key)


def interval(figures: Figures | None, key: str) -> str:
    """Format a figure's interval as `[low, high]`, or as nothing if it has none."""
    bounds = ((figures or {}).get("intervals") or {}).get(key)
    if not bounds or not all(map(defined, bounds)):
        return ""
    return "[{}, {}]".format(*(number(bound, key).removesuffix("%") for bound in bounds))


def p_value(p: float | None) -> str:
    """Format a p-value, or give nothing if there was no test."""
    return "" if p is None else f"{p:.3f}"


def planted_rows(metrics: Mapping[str, Any]) -> list[tuple[str, ...]]:
    """Return a row for each kind of planted error: its name, sentences, and shares found and accepted."""
    kinds = metrics.get("sentence", {}).get("planted", {}).get("kinds", {})
    return [
        (row["error"], f"{row['sentences']:,}", f"{row['found']:.0%}", f"{row['accepted']:.0%}")
        for row in kinds.values()
    ]


def flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested settings with their dotted keys, as on the command line. One that is not set is `null`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        elif value in (None, []):
            yield prefix + key, UNSET
        else:
            yield prefix + key, f"[{','.join(map(str, value))}]" if isinstance(value, list) else value
