"""Checking the value of one key."""

import math
from collections.abc import Collection
from typing import Any

from cemt.errors import InputError

NOT_A_KEY = {"omegaconf_ignore": True}  # the metadata of a dataclass field that parsing fills


def check_choice(key: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is none of the choices."""
    if value not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}.")


def check_range(key: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Refuse a number that lies outside the bounds, or is not finite. None passes."""
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        bounds = f"{low} or more" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{key} must be {bounds}, not {value}.")


def as_strings(value: Any) -> list[str]:
    """Return the value of a key that takes one string or a list, as a list."""
    return [] if value is None else [str(item) for item in (value if isinstance(value, list) else [value])]
