"""Figures and settings as text, the same in the terminal and in pages."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

DASH, UNSET = "–", "null"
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
}
_PERCENTAGES = {"nce", "cer", "cer_test_optimised", "cer_baseline", "correct_rate"}

Figures = Mapping[str, Any]


def defined(value: float | None) -> bool:
    """JSON holds a NaN as null."""
    return value is not None and math.isfinite(value)


def title(key: str) -> str:
    return TITLES.get(key, key)


def number(value: float | None, key: str, sign: str = "") -> str:
    if not defined(value):
        return DASH
    return format(value, "," if key == "rows" else f"{sign}z.1%" if key in _PERCENTAGES else f"{sign}z.3f")


def cell(figures: Figures | None, key: str) -> str:
    return number((figures or {}).get(key), key)


def interval(figures: Figures | None, key: str) -> str:
    """Empty if there is none."""
    bounds = ((figures or {}).get("intervals") or {}).get(key)
    if not bounds or not all(map(defined, bounds)):
        return ""
    return "[{}, {}]".format(*(number(bound, key).removesuffix("%") for bound in bounds))


def p_value(p: float | None) -> str:
    return "" if p is None else f"{p:.3f}"


def flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The settings by their keys on the command line. One that is not set is `null`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flat(value, f"{prefix}{key}.")
        elif value in (None, []):
            yield prefix + key, UNSET
        else:
            yield prefix + key, f"[{','.join(map(str, value))}]" if isinstance(value, list) else value
