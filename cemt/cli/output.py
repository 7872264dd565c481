"""Where a command writes its results."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from cemt.endings import format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    from cemt.files.paths import File

T = TypeVar("T")
FAILED = 3  # the exit status when translations fail a test; 1 is for bad input, and 2 for bad options


def is_replaceable(output: Path) -> bool:
    """Return whether the output is a plain file, or will be one. A pipe or a device is not replaced."""
    special = str(output) == "-" or output.parent in (Path("/dev"), Path("/dev/fd"))
    return not special and (output.is_file() or not output.exists())


def check_output_path(output: Path) -> None:
    """Refuse an output that is a folder, or whose folder does not exist."""
    from cemt.files.paths import real_path

    if output.is_dir() or not real_path(output).parent.is_dir():
        raise InputError(f"Cannot write {output}. --output must name a file in a folder that exists.")


def _check_not_input(output: Path, inputs: Iterable["File"]) -> None:
    """Refuse an output that is an input, under whatever name, or a part of a saved model."""
    from cemt.files.paths import real_path
    from cemt.saved import check_not_saved

    path = real_path(output)
    for file in inputs:
        with suppress(OSError):
            status = os.fstat(sys.stdin.fileno()) if file == "-" else Path(file).stat()
            if any(os.path.samestat(status, part.stat()) for part in (path, *path.parents) if part.exists()):
                raise InputError(
                    f"{output} is an input of this command, or in the model. Choose another --output."
                )
    check_not_saved(output)


@contextmanager
def opened(output: Path | None, inputs: Iterable["File"], format: str = "text") -> Iterator[IO[bytes]]:
    """Open standard output, or a file that is compressed if its name says so.

    It is never one of the inputs, or within one, and its ending names no other format than that written.
    """
    from cemt.files.atomic import atomic_open

    if output is None or str(output) == "-":
        if format == "parquet" and sys.stdout.isatty():
            raise InputError("Parquet is not for a terminal. Name a file with --output.")
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        check_output_path(output)
        if output.is_file() or not output.exists():
            _check_not_input(output, inputs)
        format_of(output, format)
        if format == "xlsx" and output.is_file():
            from cemt.report.spreadsheets import check_replaceable_workbook

            check_replaceable_workbook(output)
        with (
            output.open("ab")
            if output.exists() and not is_replaceable(output)
            else atomic_open(output) as stream
        ):
            yield stream


def with_progress(title: str, items: Iterable[T], out: IO[bytes], total: int | None = None) -> Iterable[T]:
    """Show a progress bar while the items are used, unless the results go to the terminal too."""
    from cemt.console import track

    return items if out.isatty() else track(title, items, total)
