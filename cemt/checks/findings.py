"""What a check says of one translation."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is, or may be, wrong with a translation.

    Attributes:
        kind: the check that found it, such as `number`.
        critical: whether it is almost surely an error. If not, it is a hint.
        message: one or two plain sentences for a reader of the translation.
        start, end: `translation[start:end]` is the place. It is empty for something that is missing.
        source_start, source_end: the same in the source. It is empty for something that was added.
    """

    kind: str
    critical: bool
    message: str
    start: int = 0
    end: int = 0
    source_start: int = 0
    source_end: int = 0


FINDING = pa.struct(
    {"kind": pa.string(), "critical": pa.bool_(), "message": pa.string()}
    | dict.fromkeys(("start", "end", "source_start", "source_end"), pa.int32())
)


def shortened(text: str, most: int = 40) -> str:
    """A piece of the user's text for a message: on one line, and cut if it is long."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
