"""Messages and progress, on standard error."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

T = TypeVar("T")

_STEERING = [*range(9), *range(11, 32), *range(127, 160), 0x202D, 0x202E]
_VISIBLE = {code: f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" for code in _STEERING}

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """Text with its control characters made visible, so that it cannot steer a terminal."""
    return text.translate(_VISIBLE)


def say(message: str, style: str | None = None) -> None:
    console.print(printable(message), style=style)


def warn(message: str) -> None:
    """Log a notice. It goes to standard error, unless the caller has set up logging."""
    logging.getLogger("cemt").warning(printable(message))


def say_error(error: Exception) -> None:
    message = str(error)
    if isinstance(error, MemoryError):
        message = "The memory ran out. Allow more, cut the lists with --top (data.top), or split long text."
    elif isinstance(error, OSError) and error.strerror:
        where = error.filename or "Writing failed"
        message = f"{where}: {error.strerror}. Check the path, its rights and the free space."
    say(f"Error: {message}", "red")


@contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """A bar on a terminal, and nothing in a log. Call what it gives, with any news, after each step."""
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    shown = console.is_terminal and current_thread() is main_thread()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown) as bar:
        task = bar.add_task(title, total=total)
        yield lambda news: bar.update(task, advance=1, description=f"{title} {news}")


def track(title: str, items: Iterable[T], total: int | None = None) -> Iterator[T]:
    with progress(title, total) as step:
        for item in items:
            yield item
            step("")
