"""Writing files and folders that appear only when they are complete."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from xopen import xopen

from cemt.errors import InputError
from cemt.files.paths import File, real_path
from cemt.interrupt import remove, temporary


@contextmanager
def atomic_path(path: File, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path for a new file or folder, and rename it to `path` if the block succeeds.

    If `durable`, the data is flushed to disk before the rename, so that a full disk is noticed and a power
    cut leaves no partial file. Whatever a killed run left unfinished for the same path is removed, too.
    """
    path = real_path(path)
    unfinished = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    with _locked(unfinished, path) if durable else nullcontext(), temporary(unfinished):
        yield unfinished
        for file in filter(Path.is_file, [unfinished, *unfinished.rglob("*")] if durable else []):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, unfinished)
        unfinished.replace(path)


@contextmanager
def _locked(unfinished: Path, path: Path) -> Iterator[None]:
    """Hold a lock beside an unfinished file, to show that it is still being written.

    First remove the unfinished files of the same `path` that nobody has locked: their writers were killed.
    """
    from filelock import FileLock

    pattern = f".{'[0-9a-f]' * 12}-{glob.escape(path.name)}"
    locks = {
        *path.parent.glob(f"{pattern}.lock"),
        *(Path(f"{leftover}.lock") for leftover in path.parent.glob(pattern)),
    }
    for lock in locks:
        with suppress(OSError, NotImplementedError), FileLock(lock, blocking=False):
            remove(lock.with_suffix(""))
            remove(lock)
    with temporary(Path(f"{unfinished}.lock")) as lock, ExitStack() as stack:
        with suppress(NotImplementedError):  # Some clusters' file systems have no locks.
            stack.enter_context(FileLock(lock))
        yield


@contextmanager
def atomic_open(path: File) -> Iterator[IO[bytes]]:
    """Open a binary file that appears only when complete. An ending such as `.gz` compresses it."""
    with atomic_path(path) as unfinished, xopen(unfinished, "wb", threads=0) as stream:
        yield stream


def check_new_folder(folder: File) -> None:
    """Raise InputError unless the folder is absent or empty."""
    if (path := Path(folder)).exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{folder} exists already, and is kept as it is. Give a new folder.")
