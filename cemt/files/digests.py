"""Identifying files by their content."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cemt.errors import InputError
from cemt.files.paths import File


def file_digest(file: File) -> str:
    """Return the SHA-256 of a file, in hexadecimal. A pipe is refused, since hashing it would use it up."""
    if file == "-" or (Path(file).exists() and not Path(file).is_file()):
        raise InputError(f"{file} is not a regular file, and is read more than once. Give a saved file.")
    try:
        with Path(file).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


class WatchedFiles:
    """Files that will be read later, with a check that they did not change meanwhile."""

    def __init__(self, files: Iterable[File]) -> None:
        self._statuses = {file: _status(file) for file in files}

    def check(self, *files: File) -> None:
        """Raise InputError if one of these files, or by default any, has changed since the start.

        Call it after reading, so that results from the new content are not taken for the old one's.
        """
        for file in files or self._statuses:
            if _status(file) != self._statuses[file]:
                raise InputError(f"{file} changed during this run. Run again when it is whole.")


class PinnedFiles(WatchedFiles):
    """Watched files with their digests, under which results are cached."""

    def __init__(self, files: Iterable[File]) -> None:
        files = list(files)
        super().__init__(files)
        self.digests = list(map(file_digest, files))


def _status(file: File) -> tuple[int, ...] | None:
    """Return the file's inode, size and times of change, or None if they cannot be read."""
    with suppress(OSError):
        status = Path(file).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
