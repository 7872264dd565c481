"""Finding finished runs on disk."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson
from omegaconf import OmegaConf

from cemt.console import say
from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.report.cells import flat
from cemt.report.comparison import Run


def find_runs(paths: Sequence[Path]) -> list[Run]:
    """Return each run once, in the order given. A sweep's folder stands for its runs."""
    folders: dict[Path, Path] = {}
    for path in paths:
        for folder in _folders(path):
            folders.setdefault(folder.resolve(), folder)
    return [_read(folder) for folder in folders.values()]


def _folders(path: Path) -> list[Path]:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give the folders of runs or sweeps, as under outputs/.")
    if (path / "metrics.json").is_file():
        return [path]
    if (path / "config.yaml").is_file():
        raise InputError(f"{path} has no metrics.json. Let the run finish, or leave it out.")
    jobs = sorted((config.parent for config in path.glob("*/config.yaml")), key=_in_number_order)
    finished = [job for job in jobs if (job / "metrics.json").is_file()]
    if not finished:
        raise InputError(f"{path} holds no finished run. Give a folder with metrics.json, or a sweep's.")
    for job in jobs:
        if job not in finished:
            say(f"{job} is left out, as it has no metrics.json.")
    return finished


def _in_number_order(folder: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), folder.name)


def _read(folder: Path) -> Run:
    try:
        metrics = orjson.loads((folder / "metrics.json").read_bytes())
        settings: Any = OmegaConf.to_container(OmegaConf.load(folder / "config.yaml"))
        settings = {
            key: value for key, value in flat(settings) if "${model." not in str(value)
        }  # repeats of other keys
        levels = {level: dict(metrics[level]) for level in LEVELS if level in metrics}
    except Exception as error:  # Each parser has errors of its own.
        raise InputError(
            f"Cannot read the run in {folder}: {error}. Train it again, or leave it out."
        ) from None
    if not levels or any(
        {"output", "lower_is_better", "correctness"} - set(figures) for figures in levels.values()
    ):
        raise InputError(
            f"{folder} is a study, or a run of an older cemt. Give runs or sweeps of this version."
        )
    return Run(folder, settings, levels)
