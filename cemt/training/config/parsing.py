"""From Hydra's overrides and composed settings to a checked `Config`, with errors that a user can act on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import MISSING, DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from cemt import example
from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.training.config import Config, TrainerConfig
from cemt.training.config.model import MODEL_KEYS, MODEL_SCHEMAS, MLPConfig
from cemt.training.config.values import as_strings
from cemt.training.job_names import resolve_job_name
from cemt.training.run_plugins import load_for_run

_PACKAGE = Path(__file__).resolve().parents[2]
# It is inside the package in a wheel, and beside it in a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_MEASURE_KEYS = {f"correctness/{level}": f"correctness.{level}.measure" for level in LEVELS}

ConfigStore.instance().store("schema", Config)
for _name, _schema in MODEL_SCHEMAS.items():
    ConfigStore.instance().store(_name, _schema)
OmegaConf.register_new_resolver("example", lambda: str(example.NBEST), replace=True)
OmegaConf.register_new_resolver("job_name", resolve_job_name, replace=True)
OmegaConf.register_new_resolver(
    "gpus", lambda kind, count: count if kind in ("gpu", "cuda") else None, replace=True
)


def parse(settings: DictConfig) -> Config:
    """Load the plug-ins, and check the settings. A key that `+key=value` let in is refused if unknown."""
    plain: Any = OmegaConf.to_container(settings, resolve=True)
    load_for_run(as_strings(plain["plugins"]))
    schema = cast(type, OmegaConf.get_type(settings, "model"))
    of_other_models = _pop_unknown(plain["model"], schema, MODEL_KEYS)
    of_lightning = _pop_unknown(plain["trainer"], TrainerConfig, list(plain["trainer"]))
    if (data := plain["data"])["sets"]:  # Each corpus has its own, so what the group `data` asks for goes.
        data["pair"] = None if data["pair"] == MISSING else data["pair"]
        if data["train"]["hypotheses"] in (MISSING, str(example.NBEST)):
            data["train"]["hypotheses"] = None
    typed = OmegaConf.merge(Config, {"model": OmegaConf.structured(schema)}, plain)
    config = cast(Config, OmegaConf.to_object(typed))
    config.model.other_keys, config.trainer.other_keys = of_other_models, of_lightning
    return config


def _pop_unknown(section: dict[str, Any], schema: type, allowed: Iterable[str]) -> dict[str, Any]:
    """Remove from a section, and return, those of the allowed keys that its schema lacks."""
    unknown = section.keys() & set(allowed) - {key.name for key in fields(schema)}
    return {key: section.pop(key) for key in sorted(unknown)}


def for_hydra(arguments: Sequence[str]) -> list[str]:
    """Return a command line in which two kinds of override that Hydra would refuse are rewritten."""
    keys = [argument.partition("=")[0] for argument in arguments]
    # A key that the model may lack is for the other jobs of a sweep, or for the other models of the study.
    default_keys = set() if "model" in keys else {key.name for key in fields(MLPConfig)}
    optional = {f"model.{key}" for key in MODEL_KEYS - default_keys}
    has_own_files = not {"--config-dir", "-cd", "hydra.searchpath"}.isdisjoint(keys)
    rewritten = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        if key in optional:
            argument = f"++{argument}"
        elif key in _MEASURE_KEYS and not has_own_files and not _are_options(key, value):
            argument = f"{_MEASURE_KEYS[key]}={value}"  # A plug-in's measure has no YAML file.
        rewritten.append(argument)
    return rewritten


def _are_options(group: str, names: str) -> bool:
    """Return whether a config group has a file for each of the names. A sweep function counts as that."""
    return "(" in names or all((CONF / group / f"{name}.yaml").is_file() for name in names.split(","))


def compose(overrides: Sequence[str]) -> DictConfig:
    """Return the settings that a command line means, Hydra's own among them, without running it."""
    state = GlobalHydra.instance()
    callers_hydra, state.hydra = state.hydra, None  # The caller may be a Hydra application itself.
    try:
        with explained(), hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            return hydra.compose("config", for_hydra(overrides), return_hydra_config=True)
    finally:
        GlobalHydra.instance().hydra = callers_hydra


def without_hydra(settings: DictConfig) -> DictConfig:
    """Return composed settings as a job gets them."""
    return OmegaConf.masked_copy(settings, [str(key) for key in settings if key != "hydra"])


def config_of(overrides: Sequence[str]) -> Config:
    """Return the checked settings of a command line."""
    with explained():
        return parse(without_hydra(compose(overrides)))


@contextmanager
def explained() -> Iterator[None]:
    """Turn what Hydra finds wrong into one message."""
    try:
        yield
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is needed. Give it as {error.full_key}=…") from None
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"{_explain(error)}\n`cemt train --help` lists the keys.") from None


def _explain(error: BaseException) -> str:
    """Return the message without Hydra's search path and OmegaConf's types.

    The advice to add a key with `+` goes too, unless the key is in a section that takes any.
    """
    causes = (
        cause
        for cause in (error, error.__cause__)
        if isinstance(cause, HydraException | OmegaConfBaseException)
    )
    lines = [line.strip() for line in "\n".join(map(str, causes)).split("Config search path")[0].splitlines()]
    open_sections = (
        "trainer.",
        "logger.",
        "callbacks.",
        "model.network.",
        "model.planted.",
        "model.optimizer.",
        "model.scheduler.",
        "data.sets.",
    )
    advice = tuple(f"To append to your config use +{section}" for section in open_sections)
    noise = "To append", "full_key", "object_type", "reference_type"
    return "\n".join(
        line for line in lines if line and (line.startswith(advice) or not line.startswith(noise))
    )
