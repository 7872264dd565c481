"""The plug-ins that a saved model needs. Loading checks that they are there, and imports none of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cemt.errors import InputError
from cemt.features import FAMILIES, Feature


def plug_in_features(features: Iterable[Feature]) -> list[dict[str, Any]]:
    """Describe those of the features that come from plug-ins, for a model's description."""
    return [
        {"name": feature.name, "level": family.level, "module": family.module, "version": family.version}
        for feature in dict.fromkeys(features)
        if (family := feature.family).is_plugin
    ]


def check_plug_in_features(needed: Iterable[Mapping[str, Any]], score_names: Sequence[str]) -> None:
    """Refuse a model if one of its plug-in features is not registered, or has another version now."""
    for feature in needed:
        name, module = feature["name"], feature["module"]
        versions = [
            family.version
            for family in FAMILIES
            if family.level == feature["level"]
            and any(name == known.name for known in family.features(score_names))
        ]
        if not versions:
            raise InputError(
                f"It needs the feature {name} of the plug-in {module}, which is not loaded. "
                f"Install the plug-in, give --plugin {module}, or import {module} first."
            )
        if versions[0] != feature["version"]:
            raise InputError(
                f"It was trained with version {feature['version']} of the feature {name}, and the plug-in "
                f"{module} has version {versions[0]}. Use that plug-in as it was then, or train again."
            )
