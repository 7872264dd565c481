"""File names as users give them."""

import os
from pathlib import Path

File = str | os.PathLike[str]


def name_of(file: File) -> str:
    return "standard input" if file == "-" else str(file)


def real(path: File) -> Path:
    """With its links followed. Unlike `Path.resolve`, this does not fail on a loop."""
    return Path(os.path.realpath(path))
