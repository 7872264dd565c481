"""The callbacks of every fit, beside Lightning's `EarlyStopping`."""

import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, StochasticWeightAveraging, WeightAveraging
from pytorch_lightning.loggers import TensorBoardLogger
from torch import Tensor

# Before either, any later validation wins. A network that has hardly begun predicts near the prior, and on
# validation data with another share of errors its loss can be the lowest, although it ranks far worse.
_WARM_UP_EPOCHS, _WARM_UP_STEPS = 2, 60
LOWEST_LOSSES = "val/lowest_losses"  # summed over the outputs. It falls while any member of a bank improves.


class KeepBestWeights(Callback):
    """Ends a fit with each output's weights as they were at its best epoch on validation data.

    `ModelCheckpoint` cannot do this: the members of a bank each have their own best epoch. And with little
    validation data the lowest loss is partly luck, so a later epoch wins if it is within `tolerance` of it.
    A fit keeps its last weights if a callback averages them, or if its last validation was its best.
    """

    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self.weights: dict[str, Tensor] = {}
        self.lowest = self.epochs = torch.empty(0)  # for each output
        self.last_was_best = False  # whether the last validation was every output's best

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        self.lowest = torch.full([len(module.val_loss_names)], torch.inf)
        self.epochs = torch.zeros_like(self.lowest, dtype=torch.int64)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking:
            return
        losses = torch.stack([trainer.callback_metrics[name] for name in module.val_loss_names]).float().cpu()
        better = losses < self.lowest + self.tolerance
        if trainer.current_epoch >= _WARM_UP_EPOCHS or trainer.global_step >= _WARM_UP_STEPS:
            self.lowest[better] = self.lowest.minimum(losses)[better]
        self.epochs[better] = trainer.current_epoch + 1
        self.last_was_best = bool(better.all())
        trainer.callback_metrics[LOWEST_LOSSES] = self.lowest.fmin(losses).nan_to_num(0, 0).sum()
        for name, tensor in module.network.state_dict().items() if better.any() else ():
            if better.all() or name not in self.weights:
                self.weights[name] = tensor.to("cpu", copy=True)
            else:  # In a bank, the first dimension of every tensor is the member.
                self.weights[name][better] = tensor.cpu()[better]

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        averages = StochasticWeightAveraging, WeightAveraging
        averaged = any(isinstance(callback, averages) for callback in getattr(trainer, "callbacks", ()))
        if self.weights and not (self.last_was_best or averaged):
            module.network.load_state_dict(self.weights)

    def state_dict(self) -> dict[str, Any]:
        return {
            "weights": self.weights,
            "lowest": self.lowest,
            "epochs": self.epochs,
            "last": self.last_was_best,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights, self.lowest, self.epochs = state["weights"], state["lowest"], state["epochs"]
        self.last_was_best = state["last"]


class ResumeCheckpoint(ModelCheckpoint):
    """Saves the last epoch, to resume from. A fit that had stopped early trains no further when resumed."""

    def __init__(self, path: Path) -> None:
        super().__init__(path.parent, path.stem, save_on_train_epoch_end=True, enable_version_counter=False)
        self.had_stopped = False

    def on_save_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint["had_stopped"] = trainer.should_stop
        for logger in trainer.loggers:  # An epoch that is not trained again must not be missing from the log.
            if isinstance(logger, TensorBoardLogger):
                logger.experiment.flush()

    def on_load_checkpoint(
        self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self.had_stopped = checkpoint["had_stopped"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        super().on_train_start(trainer, module)
        trainer.should_stop = self.had_stopped


def epochs_in_checkpoint(path: Path) -> int:
    """Return how many epochs a checkpoint has behind it, or 0 if it is absent or damaged."""
    with suppress(OSError, RuntimeError, EOFError, UnpicklingError):
        return torch.load(path, "cpu", weights_only=True)["epoch"] + 1
    return 0


class Housekeeping(Callback):
    """Three small jobs in one callback, since each callback adds to the time of every step.

    It seeds torch for each epoch, shows the epoch beside the progress spinner, and keeps SIGTERM fatal.
    """

    def __init__(self, seed: int, show: Callable[[str], None]) -> None:
        self.seed, self.show = seed, show
        self.sigterm_handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        # Lightning's handler exits with the status of success, and Slurm would not requeue a pre-empted job.
        if signal.getsignal(signal.SIGTERM) != self.sigterm_handler:
            signal.signal(signal.SIGTERM, self.sigterm_handler)

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        # Dropout is then the same whether or not the fit was resumed.
        entropy = np.random.SeedSequence([self.seed, trainer.current_epoch, trainer.global_rank])
        torch.manual_seed(int(entropy.generate_state(1)[0]))

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.show(f"(epoch {trainer.current_epoch + 1})")
