"""The Hydra application behind `cemt train` and `train.py`."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from cemt import example
from cemt.console import say, say_error
from cemt.errors import InputError
from cemt.training.config import Config
from cemt.training.folder import claim, is_finished, with_inputs
from cemt.training.job_names import resolve_job_name
from cemt.training.label_check import check_labels
from cemt.training.quoting import check_quotes

_PACKAGE = Path(__file__).resolve().parent.parent
CONF = (
    _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
)  # a wheel, or a checkout

ConfigStore.instance().store("schema", Config)
OmegaConf.register_new_resolver("example", lambda: str(example.NBEST), replace=True)
OmegaConf.register_new_resolver("job_name", resolve_job_name, replace=True)
OmegaConf.register_new_resolver("gpus", lambda kind, count: count if kind == "gpu" else None, replace=True)

_SLURM = "hydra/launcher=slurm"
_FLAGS = "-m", "--multirun"
# Without a flag, Hydra would ignore the launcher and train on the login node.
_SWEEPS = {*_FLAGS, "hydra.mode=MULTIRUN", _SLURM, "extraction=only"}
_refused: list[Exception] = []  # A sweep goes on past a job with bad input, and fails at its end.


def parse(settings: DictConfig) -> Config:
    """Merging into the schema again refuses the unknown keys that `+key=value` lets in."""
    plain = OmegaConf.to_container(settings, resolve=True)
    return cast(Config, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Config), cast(dict, plain))))


def settings_of(overrides: list[str]) -> Config:
    """What a command line means, without running it."""
    with _explained(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return parse(hydra.compose("config", overrides))


def job(settings: DictConfig) -> None:
    """One job of a sweep, or the only one. Slurm's launcher pickles this function by its name."""
    folder = Path(HydraConfig.get().runtime.output_dir)
    try:
        _work(settings, folder)
    except (InputError, OSError) as error:
        say_error(error)
        if _in_a_sweep() and "submitit" in HydraConfig.get().launcher._target_:
            raise  # It goes back to the process that launched the sweep.
        _refused.append(error)
    finally:
        with suppress(OSError):
            folder.rmdir()  # if nothing was written


def _work(settings: DictConfig, folder: Path) -> None:
    with _explained():
        config = parse(settings)
        text = with_inputs(OmegaConf.to_yaml(settings), config.input_files)
    if _in_a_sweep() and is_finished(folder, text):
        say(f"{folder.name} has finished already, and is kept.")
        return
    _check_ignored(config)
    check_labels(config)
    from cemt.training import ranks
    from cemt.training.extraction_jobs import fill_as_job
    from cemt.training.run import run

    if config.extraction.only:
        fill_as_job(config)
        return
    ranks.check_devices(config.trainer)
    if rank := ranks.slurm_rank(config.trainer):
        ranks.follow(config.trainer, rank)
    else:
        with ranks.lead(config.trainer), claim(folder, text) as own:
            run(config, own)


def _check_ignored(config: Config) -> None:
    """Refuse a key of another model. In a sweep it may be for other jobs, and a trainer's may be a habit."""
    keys = [override.partition("=")[0].lstrip("+") for override in HydraConfig.get().overrides.task]
    if ignored := config.ignored(keys):
        message = f"model={config.model.kind} does not use {' or '.join(ignored)}."
        if not _in_a_sweep() and any(key.startswith("model.") for key in ignored):
            raise InputError(f"{message} Leave it out, or choose another model.")
        say(message)


def _in_a_sweep() -> bool:
    return not OmegaConf.is_missing(HydraConfig.get().job, "num")


def train(arguments: list[str]) -> None:
    """Run Hydra on a command line."""
    sweep = not _SWEEPS.isdisjoint(arguments)
    check_quotes(arguments, sweep)
    if _SLURM in arguments:
        _check_slurm()
    rest = [own for own in arguments if own not in _FLAGS]  # Hydra takes none between the settings.
    shows = not {"-c", "--cfg", "-i", "--info"}.isdisjoint(rest)
    sys.argv = ["cemt train", *(["-m"] if sweep and not shows else []), *rest]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing and exiting.
    _refused.clear()
    with _explained():
        hydra.main(version_base="1.3", config_path=str(CONF), config_name="config")(job)()
    if _refused:
        sys.exit(1)


def _check_slurm() -> None:
    if find_spec("submitit") is None:
        raise InputError(
            f"{_SLURM} needs Hydra's submitit launcher. Run `pip install '.[slurm]'` in cemt's folder."
        )
    if shutil.which("sbatch") is None:
        raise InputError(f"{_SLURM} needs `sbatch`, which is not here. Run it on the cluster's login node.")


@contextmanager
def _explained() -> Iterator[None]:
    """Turn what Hydra finds wrong into one message."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed. Give it as {error.full_key}=…") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"{_explain(error)}\n`cemt train --help` lists the keys.") from None
    except RuntimeError as error:
        if not type(error).__module__.startswith("submitit"):
            raise
        reason = " ".join(str(error).splitlines()[:2]).rstrip(".")
        raise InputError(f"Slurm: {reason}. The jobs' logs are under slurm/ in the sweep's folder.") from None


def _explain(error: BaseException) -> str:
    """The message, without Hydra's search path, OmegaConf's types or advice to add the mistyped key."""
    text = "\n".join(
        str(own)
        for own in (error, error.__cause__)
        if isinstance(own, HydraException | OmegaConfBaseException)
    )
    noise = ("To append", "full_key", "object_type", "reference_type")
    lines = text.split("Config search path")[0].splitlines()
    return "\n".join(line for line in lines if line.strip() and not line.strip().startswith(noise))
