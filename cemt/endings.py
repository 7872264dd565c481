"""Choosing an output's format by the ending of its name."""

import os
from pathlib import Path

from cemt.errors import InputError

_COMPRESSIONS = ".gz", ".bz2", ".xz", ".zst"
_ALIASES = {"ndjson": "jsonl", "htm": "html"}
# A command refuses these endings unless it writes that format. One that also names a language, such as `ps`,
# is not listed, so that `output.ps` can hold Pashto.
_WELL_KNOWN = (
    "jsonl json csv tsv xlsx parquet html svg png pdf "
    "xlf xliff sdlxliff mqxliff mxliff tmx tbx po pot mo xml xhtml resx strings xcstrings arb srt vtt "
    "doc docx odt rtf epub xls xlsm xlsb ods ppt pptx odp jpg jpeg gif "
    "yaml yml toml zip tar 7z arrow feather npy npz pkl h5 db sqlite safetensors"
)

Output = str | os.PathLike[str] | None


def _ending(output: Output) -> str:
    """Return the ending in lower case, without its dot and without that of a compression."""
    path = Path(output or "")
    ending = (path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()[1:]
    return _ALIASES.get(ending, ending)


def format_named(output: Output) -> str | None:
    """Return the well-known format that a name's ending stands for, if any."""
    ending = _ending(output)
    return ending if ending in _WELL_KNOWN.split() else None


def format_of(output: Output, *offered: str) -> str:
    """Return which of the offered formats to write: that of the ending, or the first if it names none.

    A format is named by its ending, except that `text` is plain lines. The ending of a well-known format that
    is not offered is an error.
    """
    ending, suffix = _ending(output), Path(output or "").suffix
    if suffix.lower() in _COMPRESSIONS and (suffix not in _COMPRESSIONS or ending == "xlsx"):
        remedy = "A workbook is compressed already" if ending == "xlsx" else f"Write {suffix} in lower case"
        raise InputError(f"Cannot write {output}. {remedy}.")
    if ending in offered:
        return ending
    if format_named(output):
        endings = ", ".join(".txt" if name == "text" else f".{name}" for name in offered)
        raise InputError(
            f"Cannot write {output}: this output has no .{ending} form. Let the name end in {endings}."
        )
    return offered[0]
