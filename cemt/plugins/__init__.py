"""Plug-ins: modules from outside cemt that register features, formats, measures and checks.

A plug-in is imported only if the user names it or has installed it, never because a model's files name it.
Its author imports from `cemt.extend`.
"""

from cemt.plugins.functions import is_redefinition, is_valid_name, located_error, module_of, name_of
from cemt.plugins.loading import ENTRY_POINT_GROUP, load

__all__ = [
    "ENTRY_POINT_GROUP",
    "is_redefinition",
    "is_valid_name",
    "load",
    "located_error",
    "module_of",
    "name_of",
]
