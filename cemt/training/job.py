"""One job: check its settings, and run it on its devices."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from cemt.console import say
from cemt.errors import InputError
from cemt.training.config import Config
from cemt.training.config.parsing import explained, parse
from cemt.training.folder import is_finished, read_metrics, with_input_hash
from cemt.training.label_check import check_labels


def run_job(
    settings: DictConfig, overrides: Sequence[str], folder: Path, *, in_sweep: bool = False
) -> dict[str, Any]:
    """Train into a folder, and return the metrics. They are empty if this process saved no model."""
    try:
        with explained():
            config = parse(settings)
        settings_text = with_input_hash(OmegaConf.to_yaml(settings), config.input_files)
        if in_sweep and is_finished(folder, settings_text):
            say(f"{folder.name} has finished already, and is kept.")
        else:
            _check_ignored(config, overrides, in_sweep)
            check_labels(config)
            _work(config, settings_text, folder)
        return read_metrics(folder)
    finally:
        with suppress(OSError):
            folder.rmdir()  # if nothing was written


def _work(config: Config, settings_text: str, folder: Path) -> None:
    """Import the training libraries, which takes seconds, only once the settings have passed."""
    from cemt.training.extraction_jobs import extract_as_job
    from cemt.training.launch import launch
    from cemt.training.run import run

    if config.extraction.only:
        extract_as_job(config)
    else:
        launch(run, config, folder, settings_text)


def _check_ignored(config: Config, overrides: Sequence[str], in_sweep: bool) -> None:
    """Refuse a key of another model. In a sweep it may be for other jobs, and a trainer's may be a habit."""
    keys = [override.partition("=")[0].lstrip("+") for override in overrides]
    if ignored := config.ignored(".".join(key.split(".")[:2]) for key in keys):
        model = f"model={config.model.kind}" + " with model.from" * bool(getattr(config.model, "from", None))
        message = f"{model} does not use {' or '.join(ignored)}."
        if not in_sweep and any(key.startswith("model.") for key in ignored):
            raise InputError(f"{message} Leave it out, or choose another model.")
        say(message)
