"""Checking the value of one key."""

import math
from collections.abc import Collection
from typing import Any

from cemt.errors import InputError


def check_choice(key: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}.")


def check_range(key: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        bounds = f"{low} or more" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{key} must be {bounds}, not {value}.")


def as_strings(value: Any) -> list[str]:
    """A key that takes one value or a list."""
    return [] if value is None else [str(one) for one in (value if isinstance(value, list) else [value])]
