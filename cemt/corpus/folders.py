"""The localisation files in a folder."""

from pathlib import Path

from cemt.errors import InputError
from cemt.files.paths import File

ENDINGS = {
    **dict.fromkeys(("xlf", "xliff", "sdlxliff", "mqxliff", "mxliff"), "xliff"),
    "po": "po",
    "tmx": "tmx",
    "xlsx": "xlsx",
}


def is_folder(file: File) -> bool:
    """Return whether an input is a folder."""
    return file != "-" and Path(file).is_dir()


def members(file: File) -> dict[Path, File]:
    """Return a folder's localisation files, at any depth, by their paths in it.

    A file is its own only member. Hidden files and folders are left out, as are Excel's lock files.
    """
    if not is_folder(file):
        return {Path(): file}
    paths = (
        path
        for path in sorted(Path(file).rglob("*"))
        if path.suffix[1:].lower() in ENDINGS and path.is_file()
    )
    found: dict[Path, File] = {path.relative_to(file): path for path in paths}
    found = {
        name: path
        for name, path in found.items()
        if not any(part.startswith((".", "~$")) for part in name.parts)
    }
    if not found:
        endings = ", ".join(f".{ending}" for ending in ENDINGS)
        raise InputError(f"{file} is a folder, and no file in it ends in {endings}. Name a file.")
    return found
