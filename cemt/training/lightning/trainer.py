"""Building Lightning's Trainer from the config, and running one fit with it."""

import inspect
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningDataModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from cemt.console import progress, say
from cemt.errors import InputError
from cemt.models.lightning import FittedModule
from cemt.models.torch_network import suitable_threads
from cemt.training.config import Config
from cemt.training.folder import checkpoints
from cemt.training.lightning.callbacks import (
    LOWEST_LOSSES,
    Housekeeping,
    KeepBestWeights,
    ResumeCheckpoint,
    epochs_in_checkpoint,
)
from cemt.training.lightning.devices import cluster_environment, from_first_rank, world_size
from cemt.training.lightning.loggers import make_logger
from cemt.training.lightning.targets import build

_MIN_DELTA = 3e-4  # A smaller fall in validation loss does not put off stopping.
_SET_ELSEWHERE = {"logger": "logger=…", "callbacks": "+callbacks.NAME._target_=…"}
# Lightning raises these two faults of the settings as RuntimeError.
_ABOUT_SETTINGS = "Early stopping conditioned on", "It looks like your LightningModule has parameters"
_DEFAULTS: dict[str, Any] = {
    "num_sanity_val_steps": 0,
    "enable_progress_bar": False,
    "enable_model_summary": False,
}


@dataclass(frozen=True)
class Fitter:
    """Trains networks with a run's settings.

    Attributes:
        folder: the run's.
        log_name: where the curves go among the run's logs. Without one, the fit gets neither the configured
            logger nor the configured callbacks, which are for the model that is saved.
    """

    config: Config
    folder: Path
    log_name: str | None = None

    def fit(
        self, module: FittedModule, data: LightningDataModule, key: str, tolerance: float, title: str
    ) -> list[int]:
        """Train the module, leave it with its best weights, and return each output's best epoch.

        Args:
            key: names the checkpoint. It must differ if anything that the weights depend on does.
            tolerance: a difference in validation loss that is mere noise.
            title: what the user is shown meanwhile.
        """
        checkpoint, best = checkpoints(self.folder) / f"{key}.ckpt", KeepBestWeights(tolerance)
        if epochs_done := from_first_rank(lambda: epochs_in_checkpoint(checkpoint)):
            say(f"{title} goes on after epoch {epochs_done}.", "dim")
        with progress(title) as show, quiet(), suitable_threads(module):
            callbacks = [best, Housekeeping(self.config.seed, show)]
            if self.config.trainer.other_keys.get("enable_checkpointing", True):
                callbacks.append(ResumeCheckpoint(checkpoint))
            try:
                monitor = LOWEST_LOSSES if len(module.val_loss_names) > 1 else "val/loss"
                self.trainer(callbacks, monitor).fit(
                    module, datamodule=data, ckpt_path=checkpoint if epochs_done else None, weights_only=True
                )
            except (MisconfigurationException, RuntimeError) as error:
                if isinstance(error, RuntimeError) and not str(error).startswith(_ABOUT_SETTINGS):
                    raise
                advice = " Give a strategy as +trainer.strategy=NAME." if "strategy=" in str(error) else ""
                raise InputError(f"Lightning refuses the settings: {error}{advice}") from error
        return best.epochs.tolist()

    def trainer(self, callbacks: Sequence[Callback] = (), monitor: str = "val/loss") -> Trainer:
        """Build the Trainer, with these callbacks, those of the config, and early stopping by `monitor`."""
        config, settings = self.config, self.config.trainer
        logger, configured = None, []
        if self.log_name is not None:
            logger = make_logger(config, self.folder, self.log_name)
            configured = [_callback(name, keys) for name, keys in config.callbacks.items()]
        if not any(isinstance(callback, EarlyStopping) for callback in configured):
            configured.append(
                EarlyStopping(
                    monitor, _MIN_DELTA, settings.patience, strict=False, check_on_train_epoch_end=False
                )
            )
        arguments = {**_DEFAULTS, "default_root_dir": self.folder, **_other_arguments(settings.other_keys)}
        if world_size(settings) > 1:  # The ranks are running already, so no strategy may spawn them.
            strategy = arguments.get("strategy", "auto")
            arguments["strategy"] = "ddp" if strategy in ("auto", "ddp_spawn", "ddp_fork") else strategy
        plugins = arguments.pop("plugins", None) or []
        try:
            return Trainer(
                accelerator=settings.accelerator,
                devices=settings.devices,
                num_nodes=settings.num_nodes,
                max_epochs=settings.max_epochs,
                plugins=[
                    cluster_environment(settings),
                    *(plugins if isinstance(plugins, list) else [plugins]),
                ],
                callbacks=[*callbacks, *configured],
                logger=logger or False,
                **arguments,
            )
        except (MisconfigurationException, ImportError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"Lightning refuses the settings: {error}") from error


def _callback(name: str, keys: dict[str, Any]) -> Callback:
    callback = build(f"callbacks.{name}", keys)
    if not isinstance(callback, Callback):
        raise InputError(f"callbacks.{name}._target_={keys['_target_']} is no pytorch_lightning.Callback.")
    return callback


def _other_arguments(keys: dict[str, Any]) -> dict[str, Any]:
    """Check the keys that were added under `trainer`, and build those that are a `_target_`."""
    known, arguments = list(inspect.signature(Trainer).parameters), {}
    for key, value in keys.items():
        if key not in known:
            close = "".join(f" Did you mean trainer.{name}?" for name in get_close_matches(key, known, 1))
            raise InputError(f"trainer.{key} is no argument of Lightning's Trainer.{close}")
        if key == "barebones" and value:
            raise InputError("trainer.barebones turns off the logging that a fit stops by. Leave it out.")
        if key not in _SET_ELSEWHERE:
            arguments[key] = _built(f"trainer.{key}", value)
        elif not isinstance(value, bool):
            raise InputError(f"Give trainer.{key} as {_SET_ELSEWHERE[key]}")
    return arguments


def _built(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_built(key, item) for item in value]
    return build(key, value) if isinstance(value, dict) and "_target_" in value else value


@contextmanager
def quiet() -> Iterator[None]:
    """Hide Lightning's tips and warnings, which a run of dozens of fits would repeat for each."""
    names = (
        "pytorch_lightning.utilities.rank_zero",
        "lightning_fabric",
        "lightning.pytorch",
        "pytorch_lightning.accelerators",
        "torch.multiprocessing",
    )
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric|torchmetrics")
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
