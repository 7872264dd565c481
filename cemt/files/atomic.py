"""Writing files and folders that appear only when they are complete."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import orjson
from xopen import xopen

from cemt.errors import InputError
from cemt.files.paths import File, real
from cemt.interrupt import remove, temporary


@contextmanager
def atomic_path(path: File, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path to write a file or folder at. It becomes `path` if the block ends well.

    If `durable`, the data reach the disk first: a full disk may show only then, and so may a power cut.
    What a killed run left unfinished for the same path is then removed, too.
    """
    path = real(path)
    own = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    with _marked_as_live(own, path) if durable else nullcontext(), temporary(own):
        yield own
        for file in filter(Path.is_file, [own, *own.rglob("*")] if durable else []):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, own)
        own.replace(path)


@contextmanager
def _marked_as_live(unfinished: Path, path: Path) -> Iterator[None]:
    """Hold a lock beside an unfinished file, and remove those of the same path that nobody has locked."""
    from filelock import FileLock

    pattern = f".{'[0-9a-f]' * 12}-{glob.escape(path.name)}"
    locks = {
        *path.parent.glob(f"{pattern}.lock"),
        *(Path(f"{left}.lock") for left in path.parent.glob(pattern)),
    }
    for lock in locks:
        with suppress(OSError, NotImplementedError), FileLock(lock, blocking=False):
            remove(lock.with_suffix(""))
            remove(lock)
    with temporary(Path(f"{unfinished}.lock")) as lock, ExitStack() as held:
        with suppress(NotImplementedError):  # Some clusters' file systems have no locks.
            held.enter_context(FileLock(lock))
        yield


@contextmanager
def atomic_open(path: File) -> Iterator[IO[bytes]]:
    """A file that appears only when whole, and is compressed if its name says so."""
    with atomic_path(path) as own, xopen(own, "wb", threads=0) as stream:
        yield stream


def as_json(content: Mapping[str, Any]) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(content, option=options)


def check_new(folder: File) -> None:
    if (path := Path(folder)).exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{folder} exists already, and is kept as it is. Give a new folder.")
