"""The Hydra application behind `cemt train` and `train.py`."""

import math
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from cemt.console import say_error
from cemt.errors import InputError
from cemt.training.config.parsing import CONF, explained, for_hydra
from cemt.training.job import run_job
from cemt.training.objective import validation_loss
from cemt.training.quoting import check_quotes

_SLURM = "hydra/launcher=slurm"
_SWEEP_FLAGS = "-m", "--multirun"
# Without a flag, Hydra would ignore the launcher and train on the login node.
_IMPLY_A_SWEEP = {*_SWEEP_FLAGS, "hydra.mode=MULTIRUN", _SLURM, "extraction=only"}
_failures: list[Exception] = []  # A sweep goes on past a job with bad input, and fails at its end.


def job(settings: DictConfig) -> float:
    """Run one job and return its validation loss, for a sweeper to minimise. It is infinite if there is none.

    Slurm's launcher pickles this function by its name.
    """
    state = HydraConfig.get()
    in_sweep = not OmegaConf.is_missing(state.job, "num")
    try:
        metrics = run_job(settings, state.overrides.task, Path(state.runtime.output_dir), in_sweep=in_sweep)
    except (InputError, OSError) as error:
        say_error(error)
        if in_sweep and "submitit" in state.launcher._target_:
            raise  # It goes back to the process that launched the sweep.
        _failures.append(error)
        return math.inf
    return validation_loss(metrics)


def train(arguments: list[str]) -> None:
    """Run Hydra on a command line."""
    sweep = not _IMPLY_A_SWEEP.isdisjoint(arguments)
    check_quotes(arguments, sweep)
    if _SLURM in arguments:
        _check_slurm()
    rest = [argument for argument in arguments if argument not in _SWEEP_FLAGS]  # Hydra takes flags first.
    only_shows = not {"-c", "--cfg", "-i", "--info"}.isdisjoint(rest)
    sys.argv = ["cemt train", *(["-m"] if sweep and not only_shows else []), *for_hydra(rest)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing and exiting.
    _failures.clear()
    try:
        with explained():
            hydra.main(version_base="1.3", config_path=str(CONF), config_name="config")(job)()
    except RuntimeError as error:
        if not type(error).__module__.startswith("submitit"):
            raise
        reason = " ".join(str(error).splitlines()[:2]).rstrip(".")
        raise InputError(f"Slurm: {reason}. The jobs' logs are under slurm/ in the sweep's folder.") from None
    if _failures:
        sys.exit(1)


def _check_slurm() -> None:
    if find_spec("submitit") is None:
        raise InputError(
            f"{_SLURM} needs Hydra's submitit launcher. Run `pip install '.[slurm]'` in cemt's folder."
        )
    if shutil.which("sbatch") is None:
        raise InputError(f"{_SLURM} needs `sbatch`, which is not here. Run it on the cluster's login node.")
