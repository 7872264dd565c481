"""The lines that a run has made so far, kept beside its output so that it can go on after a kill."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from cemt.errors import InputError


@contextmanager
def journal(output: Path, run: str, window: int) -> Iterator[tuple[IO[bytes], int]]:
    """A file to append to, and how many lines it has: whole windows only.

    `run` names the inputs and settings. If the block ends well, what any run left for this output goes.
    """
    lock, name = FileLock(output.with_name(f".{output.name}.lock")), glob.escape(output.name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing {output}. Wait for it, or choose another --output."
        ) from None
    try:
        with output.with_name(f".{output.name}.{run[:16]}.partial").open("a+b") as stream:
            yield stream, _keep_whole_windows(stream, window)
        for left in output.parent.glob(f".{name}.{'[0-9a-f]' * 16}.partial"):
            left.unlink(missing_ok=True)
    finally:
        lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def _keep_whole_windows(stream: IO[bytes], window: int) -> int:
    stream.seek(0)
    lines = end = 0
    for count, line in enumerate(stream, 1):
        if count % window == 0 and line.endswith(b"\n"):
            lines, end = count, stream.tell()
    stream.truncate(end)
    stream.seek(0, os.SEEK_END)
    return lines
