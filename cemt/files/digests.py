"""Identifying files by their content."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cemt.errors import InputError
from cemt.files.paths import File


def file_digest(file: File) -> str:
    if file == "-" or (Path(file).exists() and not Path(file).is_file()):
        raise InputError(f"{file} is not a regular file, and is read more than once. Give a saved file.")
    try:
        with Path(file).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


class Pinned:
    """Files that are known by their content now, and read later."""

    def __init__(self, files: Iterable[File]) -> None:
        files = list(files)
        self._stamps = {file: _stamp(file) for file in files}
        self.digests = list(map(file_digest, files))

    def check(self) -> None:
        """Call it after reading: what came from a file that has changed must not go by its digest."""
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise InputError(f"{file} changed during this run. Run again when it is whole.")


def _stamp(file: File) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = Path(file).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
