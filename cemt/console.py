"""Messages and progress, on standard error."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")

_CONTROL_CODES = [*range(9), *range(11, 32), *range(127, 160), 0x202D, 0x202E]
_ESCAPES = {code: f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" for code in _CONTROL_CODES}

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Return the text with its control characters escaped, so that a terminal does not obey them."""
    return text.translate(_ESCAPES)


def say(message: str, style: str | None = None) -> None:
    """Print a message on standard error, in a `rich` style such as "red"."""
    console.print(printable(message), style=style)


def warn(message: str) -> None:
    """Log a warning. It goes to standard error, unless the caller has set up logging."""
    logging.getLogger("cemt").warning(printable(message))


def say_error(error: Exception) -> None:
    """Print an error as one line, with a remedy for a lack of memory or a failure of the file system."""
    message = str(error)
    if isinstance(error, MemoryError):
        message = "The memory ran out. Allow more, cut the lists with --top (data.top), or split long text."
    elif isinstance(error, OSError) and error.strerror:
        where = error.filename or "Writing failed"
        message = f"{where}: {error.strerror}. Check the path, its rights and the free space."
    say(f"Error: {message}", "red")


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """Show a progress bar, if standard error is a terminal.

    Yields a function to call after each step, with a status to show beside the title.
    """
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    is_visible = console.is_terminal and current_thread() is main_thread()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not is_visible
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda status: bar.update(task, advance=1, description=f"{title} {status}")


def track(title: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    """Yield the items while showing a progress bar."""
    with progress(title, total) as advance:
        for item in items:
            yield item
            advance("")
