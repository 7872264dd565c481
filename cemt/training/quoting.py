"""Settings as they must be typed, for Hydra's grammar and for the shell."""

import re
import shlex
from collections.abc import Iterable

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from cemt.errors import InputError


def quoted(key: str, value: str | list[str]) -> str:
    """Return a setting as it must be typed in a shell."""

    def for_hydra(text: str) -> str:
        return (
            text
            if re.fullmatch(r"[\w./-]+", text, re.ASCII)
            else QuotedString(text, Quote.double).with_quotes()
        )

    return shlex.quote(
        f"{key}={for_hydra(value)}"
        if isinstance(value, str)
        else f"{key}=[{','.join(map(for_hydra, value))}]"
    )


def check_quotes(arguments: Iterable[str], sweep: bool) -> None:
    """Refuse a setting that Hydra cannot read, or would read as a sweep where there is none."""
    for argument in (text for text in arguments if "=" in text and not text.startswith("-")):
        key, _, value = argument.partition("=")
        listed = value.startswith("[") and value.endswith("]")
        remedy = quoted(key, [item.strip() for item in value[1:-1].split(",")] if listed else value)
        try:
            swept = OverridesParser.create().parse_override(argument).is_sweep_override()
        except HydraException:
            raise InputError(
                f"Hydra cannot read {argument}. "
                f"A value with `=`, commas, brackets or accents needs quotes: {remedy}"
            ) from None
        if swept and not sweep:
            raise InputError(
                f"{argument} gives several values. Add -m to sweep over them, or quote one: {remedy}"
            )
