"""File names as users give them."""

import os
from pathlib import Path

File = str | os.PathLike[str]


def name_of(file: File) -> str:
    """Return what a message calls the file: its path, or "standard input" for `-`."""
    return "standard input" if file == "-" else str(file)


def is_regular(file: File) -> bool:
    """Return whether an input is a saved file, and so can be read more than once."""
    return file != "-" and Path(file).is_file()


def is_stream(file: File) -> bool:
    """Return whether an input can be read only once, as standard input and a pipe can."""
    return file == "-" or (Path(file).exists() and not (Path(file).is_file() or Path(file).is_dir()))


def real_path(path: File) -> Path:
    """Return the absolute path with all links followed. Unlike `Path.resolve`, it does not fail on a loop."""
    return Path(os.path.realpath(path))
