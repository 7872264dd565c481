"""Building the objects that settings name by `_target_`."""

from collections.abc import Mapping
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from cemt import plugins
from cemt.errors import InputError


def import_target(key: str, settings: Mapping[str, Any]) -> Any:
    """Import and return the class or function that a `_target_` names. It may be in the current folder."""
    module, _, name = str(settings["_target_"]).rpartition(".")
    try:
        plugins.load([module.partition(".")[0]])
        return instantiate({"_target_": settings["_target_"], "_partial_": True}).func
    except (InputError, InstantiationException) as error:
        reason = error if isinstance(error, InputError) else f"{module} has no {name}. Check the name."
        raise InputError(f"{key}._target_={settings['_target_']} cannot be imported. {reason}") from None


def build(key: str, settings: Mapping[str, Any], *arguments: Any, **defaults: Any) -> Any:
    """Call a `_target_` with the `arguments`, its settings, and the `defaults` that those do not replace."""
    import_target(key, settings)
    try:
        make = instantiate({**defaults, **settings, "_partial_": True}, _convert_="all")
        return make(*arguments)
    except (InstantiationException, TypeError, ValueError) as error:
        raise InputError(f"{key} cannot be built: {error.__cause__ or error}") from error
