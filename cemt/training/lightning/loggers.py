"""The configured logger: one for each fit's curves, and one for the run's settings and results."""

import inspect
import io
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.image import imread
from pytorch_lightning.loggers import Logger, TensorBoardLogger
from torch.utils.tensorboard.summary import hparams

from cemt.errors import InputError
from cemt.report.cells import defined, flat
from cemt.training.config import Config
from cemt.training.folder import OTHER_LOGS, TENSORBOARD
from cemt.training.lightning.targets import build, import_target
from cemt.training.objective import validation_loss

_TEST_FIGURES = {"test": ("iroc", "nce", "cer"), "test_other": ("ece", "mcc", "cer_baseline")}


def make_logger(config: Config, folder: Path, name: str) -> Logger | None:
    """Build the configured logger, if there is one. It writes under `name` in the run's folder of logs."""
    if not config.logger or config.trainer.other_keys.get("logger") is False:
        return None
    if "_target_" not in config.logger:
        raise InputError("logger needs a class, as in +logger._target_=my_module.Mine.")
    logger_class = import_target("logger", config.logger)
    defaults: dict[str, Any] = {"save_dir": folder / OTHER_LOGS, "name": name}
    if isinstance(logger_class, type) and issubclass(logger_class, TensorBoardLogger):
        defaults |= {"save_dir": folder / TENSORBOARD, "version": "", "default_hp_metric": False}
    accepted = inspect.signature(logger_class).parameters
    logger = build("logger", config.logger, **{key: defaults[key] for key in defaults if key in accepted})
    if not isinstance(logger, Logger):
        raise InputError(f"logger._target_={config.logger['_target_']} is no Lightning logger.")
    return logger


def log_run(config: Config, folder: Path, metrics: Mapping[str, Any]) -> None:
    """Log a run's settings with its validation and test figures."""
    if not (logger := make_logger(config, folder, "")):
        return
    settings = dict(flat(asdict(config)))
    if isinstance(logger, TensorBoardLogger):
        # `log_hyperparams` also writes a first summary that declares the table's columns, and one run's would
        # then stand for a whole sweep. Left to itself, TensorBoard puts the settings that differ first.
        for summary in hparams(settings, {})[1:]:
            logger.experiment.file_writer.add_summary(summary)
    else:
        logger.log_hyperparams(settings)
    logger.log_metrics(_figures(metrics), 0)
    logger.finalize("success")


def log_images(config: Config, folder: Path, images: Mapping[str, bytes]) -> None:
    """Log PNG files' contents by their tags, if the logger is TensorBoard's."""
    if isinstance(logger := make_logger(config, folder, ""), TensorBoardLogger):
        for tag, png in images.items():
            pixels = np.rint(imread(io.BytesIO(png))[..., :3] * 255).astype(np.uint8)
            logger.experiment.add_image(tag, pixels, dataformats="HWC")
        logger.finalize("success")


def _figures(metrics: Mapping[str, Any]) -> dict[str, float]:
    """Return the figures for the table of runs. `hp_metric` is the validation loss, and sorts first."""
    table = {"hp_metric": validation_loss(metrics)}
    for level, figures in metrics.items():
        table |= {f"val/{level}/{name}": value for name, value in figures["validation"].items()}
        if figures["split"] == "test":
            for group, names in _TEST_FIGURES.items():
                table |= {f"{group}/{level}/{name}": figures.get(name) for name in names}
            table |= {f"test_top/{level}/{name}": figures["top"].get(name) for name in _TEST_FIGURES["test"]}
    return {name: value for name, value in table.items() if defined(value)}
