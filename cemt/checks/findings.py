"""What a check says of one translation."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that is, or may be, wrong with a translation.

    Attributes:
        kind: what sort of problem it is, such as `number`. Each of cemt's checks has one kind.
        critical: whether it is almost surely an error. If not, it is a hint.
        message: one or two plain sentences for a reader of the translation.
        start, end: `translation[start:end]` is the text concerned. It is empty for something that is missing.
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


def shortened(text: str, max_length: int = 40) -> str:
    """Return a piece of the user's text as a message quotes it: on one line, and cut if it is long."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1].rstrip() + "…"
