"""A run's settings and test figures, for TensorBoard's hyperparameter table."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

_FIGURES = ("iroc", "cer", "nce", "ece", "mcc")


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield prefix + key, value if isinstance(value, int | float) else str(value)


def log_run(folder: Path, settings: Mapping[str, Any], metrics: Mapping[str, Any]) -> None:
    figures = {
        f"test/{level}/{name}": own[name]
        for level, own in metrics.items()
        for name in _FIGURES
        if name in own
    }
    with SummaryWriter(str(folder)) as writer:
        writer.add_hparams(dict(_flat(settings)), figures, run_name=".")
