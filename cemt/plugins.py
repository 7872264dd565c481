"""Loading plug-ins: modules from outside cemt that register features, formats, measures and checks."""

from collections.abc import Iterable
from importlib import import_module


def load(modules: Iterable[str] = ()) -> None:
    """Import the named modules."""
    for module in modules:
        import_module(module)
