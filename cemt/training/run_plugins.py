"""The plug-ins of one run. A process may hold several runs, and an import cannot be undone."""

from collections.abc import Collection, Sequence

from cemt import plugins
from cemt.features import FAMILIES, Family

_BROUGHT_BY: dict[Family, set[str]] = {}  # for a family that a run's `plugins` registered, which of them


def load_for_run(modules: Sequence[str]) -> None:
    """Import the installed plug-ins and the named ones, and note the feature families that those bring."""
    plugins.load()
    known = set(FAMILIES)
    plugins.load(modules)
    for family in set(FAMILIES) - known:
        _BROUGHT_BY[family] = {name for name in modules if f"{family.module}.".startswith(f"{name}.")} or {
            *modules
        }


def is_offered(family: Family, modules: Collection[str]) -> bool:
    """Return whether a run with these plug-ins gets a family: not if only an earlier run asked for it."""
    return family not in _BROUGHT_BY or not _BROUGHT_BY[family].isdisjoint(modules)
