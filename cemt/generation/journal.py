"""A hidden file of the lines written so far, beside the output, from which a killed run can resume."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from cemt.errors import InputError


@contextmanager
def journal(output: Path, run: str, window: int) -> Iterator[tuple[IO[bytes], int]]:
    """Yield the journal, open for appending, and the number of lines that it already has.

    `run` identifies the inputs and settings. Lines past the last complete `window` of lines are dropped. If
    the block succeeds, the journals of all runs for this output are deleted.
    """
    name = glob.escape(output.name)
    lock = FileLock(output.with_name(f".{output.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing {output}. Wait for it, or choose another --output."
        ) from None
    try:
        with output.with_name(f".{output.name}.{run[:16]}.partial").open("a+b") as stream:
            yield stream, _truncate_to_window(stream, window)
        for leftover in output.parent.glob(f".{name}.{'[0-9a-f]' * 16}.partial"):
            leftover.unlink(missing_ok=True)
    finally:
        lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)


def through_journal(stream: IO[bytes], window: int, new_windows: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the windows of lines that a journal has, and then the new ones, each after it is appended."""
    stream.seek(0)
    while lines := b"".join(islice(stream, window)):
        yield lines
    for lines in new_windows:
        stream.write(lines)
        stream.flush()
        yield lines


def _truncate_to_window(stream: IO[bytes], window: int) -> int:
    """Cut the file off after its last complete window of lines, and return how many lines remain."""
    stream.seek(0)
    lines = end = 0
    for count, line in enumerate(stream, 1):
        if count % window == 0 and line.endswith(b"\n"):
            lines, end = count, stream.tell()
    stream.truncate(end)
    stream.seek(0, os.SEEK_END)
    return lines
