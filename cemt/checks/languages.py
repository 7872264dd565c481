"""The languages of a source and its translation, as BCP 47 tags."""

import re
from dataclasses import dataclass

from cemt.errors import InputError

_TAG = re.compile(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*")


def primary(tag: str | None) -> str | None:
    """Return the language of a tag without its script and region: `pt` for `pt-BR`."""
    return tag and re.split("[-_]", tag)[0].lower()


@dataclass(frozen=True)
class Languages:
    """A language pair. A side is None if its language is not known."""

    source: str | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        for side, tag in vars(self).items():
            if tag is not None and not (isinstance(tag, str) and _TAG.fullmatch(tag)):
                raise InputError(
                    f"The {side} language must be a BCP 47 tag, such as de, pt-BR or zh-Hant, not {tag!r}."
                )

    def filled_from(self, other: "Languages") -> "Languages":
        """Return this pair, with the other pair's language for any side that is not known."""
        return Languages(self.source or other.source, self.target or other.target)
