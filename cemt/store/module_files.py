"""Where modules come from: which are installed libraries, and what the files of cemt's own modules hold."""

import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cemt.files.digests import file_digest
from cemt.plugins.loading import ENTRY_POINT_GROUP

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^\s*from (cemt[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def package_of(module: str) -> str:
    """Return the top-level package in a module's name."""
    return module.partition(".")[0]


def is_installed(package: str) -> bool:
    """Tell whether a top-level package is part of Python or installed, and so is not edited in place."""
    if package == "__main__" or not package.isidentifier():
        return False
    module = sys.modules.get(package)
    if (spec := getattr(module, "__spec__", None) if module else find_spec(package)) is None:
        return False
    location = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    if location is None:
        return package in sys.stdlib_module_names or package in sys.builtin_module_names
    path = Path(location)
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(
        path.is_relative_to(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib")
    )


@cache
def installed_plugin_packages() -> frozenset[str]:
    """Return the top-level packages and modules of all distributions with a `cemt.plugins` entry point."""
    from importlib.metadata import entry_points

    distributions = [entry.dist for entry in entry_points(group=ENTRY_POINT_GROUP) if entry.dist]
    files = [file for distribution in distributions for file in distribution.files or ()]
    return frozenset(package_of(file.parts[0]) for file in files if file.suffix == ".py")


def cemt_sources(modules: Iterable[str]) -> list[str]:
    """Hash the files of some of cemt's modules, and of all that they import, without importing any."""
    digests: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        if (module := waiting.pop()) not in digests and (source := _source(module)):
            digests[module], imported = source
            waiting += imported
    return sorted(digests.values())


@cache
def _source(module: str) -> tuple[str, list[str]] | None:
    """Return the hash of a module's file and the modules that it imports, or None if it has no file."""
    if (file := _file_of(module)) is None:
        return None
    statements = _IMPORT.findall(file.read_text(encoding="utf-8"))
    imported = [
        name for base, names in statements for name in modules_imported(base, re.findall(r"\w+", names))
    ]
    return file_digest(file), imported


def modules_imported(base: str, names: Iterable[str]) -> Iterator[str]:
    """Yield the modules of cemt that `from base import names` takes something from."""
    for name in names or [""]:
        yield f"{base}.{name}" if name and _file_of(f"{base}.{name}") else base


@cache
def _file_of(module: str) -> Path | None:
    path = _ROOT.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)
