"""The format that the ending of an output's name asks for."""

import os
from pathlib import Path

from cemt.errors import InputError

_COMPRESSED = ".gz", ".bz2", ".xz", ".zst"
# The format of each ending that cemt can write. `text` is lines that are in no other format.
_FORMATS = {
    **{
        name: name for name in ("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html", "svg", "png", "pdf")
    },
    "ndjson": "jsonl",
    "htm": "html",
}
# Well-known formats that cemt never writes. An ending that also names a language, such as `ps`, is free.
_FOREIGN = (
    "xlf xliff sdlxliff mqxliff mxliff tmx tbx po pot mo xml xhtml resx strings xcstrings arb srt vtt "
    "doc docx odt rtf epub xls xlsm xlsb ods ppt pptx odp jpg jpeg gif "
    "yaml yml toml zip tar 7z arrow feather npy npz pkl h5 db sqlite safetensors"
)


def format_named(output: str | os.PathLike[str] | None) -> str | None:
    """The format of a known ending, in any case and before that of a compression."""
    path = Path(output or "")
    ending = (path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path).suffix.lower()[1:]
    return ending if ending in _FOREIGN.split() else _FORMATS.get(ending)


def format_of(output: str | os.PathLike[str] | None, *offered: str) -> str:
    """Which of the offered formats to write: that of the ending, or the first if the ending names none."""
    named, last = format_named(output), Path(output or "").suffix
    if last.lower() in _COMPRESSED and (last not in _COMPRESSED or named == "xlsx"):
        remedy = "A workbook is compressed already" if named == "xlsx" else f"Write {last} in lower case"
        raise InputError(f"Cannot write {output}. {remedy}.")
    if named and named not in offered:
        endings = ", ".join(".txt" if name == "text" else f".{name}" for name in offered)
        raise InputError(
            f"Cannot write {output}: this output has no .{named} form. Let the name end in {endings}."
        )
    return named or offered[0]
