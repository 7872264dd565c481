"""What the tables in the terminal share."""

from rich import box
from rich.console import Console
from rich.table import Table

_LOG_WIDTH = 200


def standard_output() -> Console:
    """In a pipe or a log, a table's row stays one line."""
    out = Console(markup=False, emoji=False, highlight=False)
    if not out.is_terminal:
        out.width = _LOG_WIDTH
    return out


def new_table(first: str, *figures: str) -> Table:
    """A column of names, which gives way to the columns of figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    return table


class Footnotes:
    """Each distinct note once, by number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def mark(self, note: str | None) -> str:
        return f" ({self._numbers.setdefault(note, len(self._numbers) + 1)})" if note else ""

    def lines(self) -> list[str]:
        return [f"({number}) {note}" for note, number in self._numbers.items()]
