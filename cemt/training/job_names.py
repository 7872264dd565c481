"""Folder names for the jobs of a sweep. TensorBoard names its runs after them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

_VALUE_CHARACTERS, _NAME_BYTES = 32, 120


def job_name(number: int, overrides: Sequence[str], swept: Collection[str]) -> str:
    """As in `3_features=base,model.hidden=0`. The number keeps it unique, however the rest is cut."""
    given = (override.partition("=") for override in overrides)
    parts = [
        f"{key.lstrip('+~').replace('/', '.')}={_safe(value)[-_VALUE_CHARACTERS:]}"
        for key, _, value in given
        if key in swept
    ]
    name = re.sub(r"[^\w.,=+-]", "_", f"{number}_{','.join(parts)}")
    return name.encode()[:_NAME_BYTES].decode(errors="ignore").rstrip("_.,")


def _safe(value: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", value).strip("_")


def resolve_job_name(*, _root_: DictConfig) -> str:
    """A job knows only its own values. The swept keys are in the file that Hydra writes for the sweep."""
    hydra, saved = _root_.hydra, Path(_root_.hydra.sweep.dir, "multirun.yaml")
    sweep: Any = OmegaConf.to_container(OmegaConf.load(saved).hydra)
    given = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*given, *sweep["overrides"]["task"]])
    swept = {
        key for key, own in {own.get_key_element(): own for own in parsed}.items() if own.is_sweep_override()
    }
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    return job_name(hydra.job.num, overrides, swept)
