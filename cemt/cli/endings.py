"""What the name of an output asks for."""

from pathlib import Path

_COMPRESSED = ".gz", ".bz2", ".xz", ".zst"


def has_ending(output: Path | None, *endings: str) -> bool:
    """In any case, and before that of a compression."""
    if output and output.suffix in _COMPRESSED:
        output = output.with_suffix("")
    return output is not None and output.suffix.lower()[1:] in endings
