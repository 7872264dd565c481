"""The languages of a source and its translation, as BCP 47 tags."""

import re
from dataclasses import dataclass
from functools import lru_cache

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

    def without(self, other: "Languages") -> "Languages":
        """Return this pair, without any side that the other pair knows."""
        return Languages(None if other.source else self.source, None if other.target else self.target)


def tag_of(written: str | None) -> str | None:
    """Return the BCP 47 tag of a language as files write it, such as `sr_RS@latin`. None if it names none."""
    name, _, modifier = (written or "").strip().partition("@")
    language, *subtags = re.split("[-_]", name.partition(".")[0])
    script = {"latin": ["Latn"], "cyrillic": ["Cyrl"]}.get(modifier.lower(), [])
    tag = "-".join([language.lower(), *script, *subtags])
    return tag if _TAG.fullmatch(tag) and primary(tag) not in ("und", "mul", "zxx") else None


@lru_cache(1024)
def declared(source: str | None, target: str | None) -> Languages:
    """Return the pair that a file declares, without any side that is no language."""
    return Languages(tag_of(source), tag_of(target))


def matching_tags(tags: list[str | None], wanted: str) -> list[int]:
    """Return the indices of the tags that are the wanted one, or else that have its language."""
    exact = [index for index, tag in enumerate(tags) if tag and tag.lower() == wanted.lower()]
    return exact or [index for index, tag in enumerate(tags) if primary(tag) == primary(wanted)]
