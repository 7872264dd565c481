"""`cemt cache`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.errors import InputError

_DEFAULT = Path("outputs/.store")


def cache(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The `cache_dir` of training.")] = _DEFAULT,
    clear: Annotated[
        bool, Option("--clear", help="Delete the entries. A run that needs one makes it again.")
    ] = False,
) -> None:
    """Show the size of the feature store, or clear it."""
    from rich.filesize import decimal

    from cemt.console import printable
    from cemt.store import Store

    if folder != _DEFAULT and not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the `cache_dir` of your runs.")
    store = Store(folder)
    count, size = store.usage()
    if clear:
        store.clear()
    report = f"{'Cleared' if clear else 'Stored'} in {folder}: {count:,} entries, {decimal(size)}."
    if count and not clear:
        report += f" To delete them: cemt cache {shlex.quote(str(folder))} --clear"
    print(printable(report))
