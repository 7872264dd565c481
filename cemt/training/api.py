"""Training from Python."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cemt.errors import InputError
from cemt.estimator import Estimator, load
from cemt.training.config.parsing import compose, explained, without_hydra
from cemt.training.job import run_job
from cemt.training.objective import validation_loss
from cemt.training.quoting import check_quotes


@dataclass(frozen=True)
class Run:
    """A finished run: its folder, and the content of the `metrics.json` there."""

    folder: Path
    metrics: dict[str, Any] = field(repr=False)

    @cached_property
    def estimator(self) -> Estimator:
        """The saved model, ready to score."""
        return load(self.folder / "model")

    @property
    def validation_loss(self) -> float:
        """The figure to compare runs by: the mean of the levels' losses on validation data."""
        return validation_loss(self.metrics)


def train(overrides: Iterable[str] = ()) -> Run:
    """Train a model, as `cemt train` does.

    Args:
        overrides: the settings, as on the command line: `["data=files", "model=gru", …]`. With several
            devices the caller's script is imported again, so it needs an `if __name__ == "__main__":` guard.

    Raises:
        InputError: a setting or an input file is wrong.
    """
    overrides = [overrides] if isinstance(overrides, str) else list(overrides)
    if {"-m", "--multirun", "hydra/launcher=slurm"}.intersection(overrides):
        raise InputError(
            "cemt.train is one run, in this process. Call it in a loop, or sweep with `cemt train`."
        )
    check_quotes(overrides, sweep=False)
    settings = compose(overrides)
    with explained():
        folder = Path(settings.hydra.run.dir).absolute()
    return Run(folder, run_job(without_hydra(settings), overrides, folder))
