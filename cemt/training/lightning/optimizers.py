"""The optimiser and the scheduler that a model's settings name."""

from collections.abc import Callable
from functools import partial

from cemt.training.config.model import OPTIMIZERS, GradientConfig
from cemt.training.lightning.targets import build


def optimizer_and_scheduler(
    settings: GradientConfig, learning_rate: float, *, fused: bool
) -> tuple[Callable, Callable | None]:
    """Return a function that makes the optimiser from parameters, and one that makes its scheduler, if any.

    A `fused` optimiser is quicker, but Lightning cannot clip its gradients under mixed precision.
    """
    optimizer = settings.optimizer
    if isinstance(optimizer, str):
        optimizer = {"_target_": OPTIMIZERS[optimizer], "fused": fused}
    return (
        partial(build, "model.optimizer", optimizer, lr=learning_rate),
        settings.scheduler and partial(build, "model.scheduler", settings.scheduler),
    )
