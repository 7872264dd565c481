"""Folder names for the jobs of a sweep. TensorBoard names its runs after them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

_VALUE_CHARACTERS, _NAME_BYTES = 32, 120
_SWEEP_FILE = "multirun.yaml"


def job_name(number: int, overrides: Sequence[str], swept: Collection[str]) -> str:
    """Return a name such as `3_features=base,model.hidden=0`. The number keeps it unique."""
    settings = (override.partition("=") for override in overrides)
    parts = [
        f"{key.lstrip('+~').replace('/', '.')}={_safe(value)[-_VALUE_CHARACTERS:]}"
        for key, _, value in settings
        if key in swept
    ]
    name = re.sub(r"[^\w.,=+-]", "_", f"{number}_{','.join(parts)}")
    return name.encode()[:_NAME_BYTES].decode(errors="ignore").rstrip("_.,")


def _safe(value: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", value).strip("_")


class SweepFile(Callback):
    """A Hydra callback that writes `multirun.yaml`, which some sweepers, such as Optuna's, do not."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(config, folder / _SWEEP_FILE)


def resolve_job_name(*, _root_: DictConfig) -> str:
    """Return the folder name of the job whose config this is.

    A job knows only its own values. Which keys are swept is read from the sweep's file.
    """
    hydra = _root_.hydra
    sweep: Any = OmegaConf.to_container(OmegaConf.load(Path(hydra.sweep.dir, _SWEEP_FILE)).hydra)
    in_config = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    parsed = OverridesParser.create().parse_overrides([*in_config, *sweep["overrides"]["task"]])
    last = {override.get_key_element(): override for override in parsed}
    swept = {key for key, override in last.items() if override.is_sweep_override()}
    overrides: Any = OmegaConf.to_container(hydra.overrides.task)
    return job_name(hydra.job.num, overrides, swept)
