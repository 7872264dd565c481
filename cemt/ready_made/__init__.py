"""The models that come with cemt. Each is a saved model's folder here, and is loaded by its name."""

from os import PathLike
from pathlib import Path

READY_MADE = ("multilingual",)


def model_folder(model: str | PathLike[str]) -> Path:
    """Return a model's folder. A string may name a ready-made one; `./multilingual` and a Path do not."""
    return Path(__file__).parent / model if model in READY_MADE else Path(model)
