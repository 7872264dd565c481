"""What the tables in the terminal share."""

from rich import box
from rich.console import Console
from rich.table import Table

_LOG_WIDTH = 200


def standard_output() -> Console:
    """Return a console that prints text as it is, and in a pipe or log keeps a table's row on one line."""
    out = Console(markup=False, emoji=False, highlight=False)
    if not out.is_terminal:
        out.width = _LOG_WIDTH
    return out


def new_table(first: str, *figures: str) -> Table:
    """Make a table with a column of names, which wraps if room runs out, and columns of figures."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column(first, overflow="fold")
    for title in figures:
        table.add_column(title, justify="right", no_wrap=True)
    return table


class Footnotes:
    """Numbers the notes of a table's rows. Equal notes share a number."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def mark(self, note: str | None) -> str:
        """Record a note, and return the mark to put after its row's name."""
        return f" ({self._numbers.setdefault(note, len(self._numbers) + 1)})" if note else ""

    def lines(self) -> list[str]:
        """Return the notes to print under the table."""
        return [f"({number}) {note}" for note, number in self._numbers.items()]
