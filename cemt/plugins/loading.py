"""Importing the installed plug-ins, and those that the user names."""

import logging
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from cemt.errors import InputError
from cemt.plugins.functions import located_error

ENTRY_POINT_GROUP = "cemt.plugins"


def load(modules: Iterable[str] = ()) -> None:
    """Import the installed plug-ins, and then the named modules. A second import of either does nothing.

    A named module that Python does not find is looked for in the current folder.

    Raises:
        InputError: a plug-in is missing, or fails as it is imported.
    """
    _load_installed()
    names = [modules] if isinstance(modules, str) else list(modules)
    for name in names:  # All are made findable first, as one may import another.
        _check_name(name)
        _offer_from_current_folder(name.partition(".")[0])
    for name in names:
        _import(name)


@cache
def _load_installed() -> None:
    """Import the module of each `cemt.plugins` entry point, in an order that is the same everywhere."""
    from importlib.metadata import entry_points  # It is too slow an import for `cemt --help`.

    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.value):
        package = entry.dist.name if entry.dist else entry.name
        remedy = f"It comes with the installed package {package}: mend that, or uninstall it."
        if ":" in entry.value:
            raise InputError(f"The plug-in {entry.value} must be a module, with no colon. {remedy}")
        try:
            _import(entry.value)
        except InputError as error:
            raise InputError(f"{error} {remedy}") from error.__cause__


def _check_name(name: str) -> None:
    is_file = isinstance(name, str) and name.endswith(".py") and Path(name).is_file()
    if is_file or not (isinstance(name, str) and all(part.isidentifier() for part in name.split("."))):
        raise InputError(
            f"{name!r} is not the name of a module. Name a plug-in as `import` would: my_features for "
            "my_features.py, in the current folder or on PYTHONPATH."
        )


class _NamedModuleFinder:
    """Finds the modules that the user has named, each in its folder.

    Putting the folder on `sys.path` instead would let any file in it stand in for a library.
    """

    def __init__(self) -> None:
        self.folders: dict[str, str] = {}  # by top-level module

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folders[name]]) if name in self.folders else None


_FINDER = _NamedModuleFinder()


def _offer_from_current_folder(name: str) -> None:
    """Make a top-level module of the current folder importable, unless Python finds another of that name."""
    if name == "__main__":  # The running script is imported already.
        return
    invalidate_caches()  # The file may be newer than Python's listing of its folder.
    folder = str(Path.cwd())
    if (local := PathFinder.find_spec(name, [folder])) is None:
        return
    if (other := find_spec(name)) is None:
        _FINDER.folders[name] = folder
        if _FINDER not in sys.meta_path:
            sys.meta_path.append(_FINDER)
    elif local.origin and Path(local.origin).resolve() != Path(other.origin or "").resolve():
        logging.getLogger("cemt").warning(
            f"The plug-in {name} is the module that Python has already ({other.origin}), and not "
            f"{local.origin}. To use that file, rename it."
        )


def _import(name: str) -> None:
    """Import a plug-in, and turn any failure into one message."""
    try:
        import_module(name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and f"{name}.".startswith(f"{missing}."):
            raise InputError(
                f"The plug-in {name} was not found. Install it, or put it in the current folder or on "
                "PYTHONPATH."
            ) from None
        reason = error.msg if isinstance(error, SyntaxError) else str(error)
        if not isinstance(error, InputError):
            reason = f"{type(error).__name__}: {reason}"
        message = f"The plug-in {name} cannot be loaded. {reason.rstrip('.: ')}."
        if missing and Path(f"{missing}.py").is_file():
            message += f" The current folder is searched only for plug-ins, so name {missing} as one too."
        raise located_error(name, error, message) from error
