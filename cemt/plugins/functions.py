"""What the registries ask of a plug-in's function: its name, its module, and where it failed."""

import re
from collections.abc import Callable
from traceback import walk_tb
from typing import Any

from cemt.errors import InputError


def name_of(function: Callable[..., Any]) -> str:
    """Return a function's name. A `partial` gives that of its function, and an object that of its class."""
    return getattr(getattr(function, "func", function), "__name__", type(function).__name__)


def module_of(function: Callable[..., Any]) -> str:
    """Return the name of the module that defines a function, or the function of a `partial`."""
    return getattr(getattr(function, "func", function), "__module__", None) or "__main__"


def is_redefinition(old: Callable[..., Any], new: Callable[..., Any]) -> bool:
    """Tell whether `new` is `old` defined again, as when a notebook's cell is run twice."""
    return (module_of(old), name_of(old)) == (module_of(new), name_of(new)) and name_of(new) != "<lambda>"


def is_valid_name(name: object) -> bool:
    """Tell whether a name can stand in a config, in a column's header and in a saved model."""
    return isinstance(name, str) and re.fullmatch(r"[^\W\d][\w.-]*", name) is not None


def located_error(module: str, error: BaseException, message: str) -> InputError:
    """Return an InputError at the last line of a plug-in's package that led to `error`, if there is one."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return InputError.at(error.filename, error.lineno, message)
    package = module.partition(".")[0]
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").partition(".")[0] == package:
            return InputError.at(frame.f_code.co_filename, line, message)
    return InputError(message)
