"""The LightningModules that train any network: one classifier and one regressor."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, LRScheduler, ReduceLROnPlateau
from torchmetrics import MetricCollection, PearsonCorrCoef

from cemt.metrics import CER, IROC, NCE
from cemt.store.random_cache import TrainingBatch

_COOLING = 0.8  # Each epoch starts at this share of the learning rate that the one before started at.


class FittedModule(LightningModule):
    """What every module that a run fits has: a network, its optimiser and scheduler, and a `val/loss`.

    Args:
        optimizer: makes the optimiser from the parameters.
        scheduler: makes a scheduler that is stepped after each epoch. By default see `rate_schedule`.
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: Callable[[Iterable[Any]], Optimizer],
        scheduler: Callable[[Optimizer], LRScheduler] | None = None,
    ) -> None:
        super().__init__()
        self.network, self.make_optimizer, self.make_scheduler = network, optimizer, scheduler

    @property
    def val_loss_names(self) -> list[str]:
        """The name under which each output's validation loss is logged, if each has its own best epoch."""
        return ["val/loss"]

    def log_epoch(self, figures: Mapping[str, Tensor]) -> None:
        """Log the figures' means over the epoch's batches and the ranks, with the epoch as their step."""
        figures = {**figures, "step": torch.tensor(self.current_epoch + 1.0, device=self.device)}
        self.log_dict(figures, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)

    def parameter_groups(self) -> Iterable[Any]:
        """Return what the optimiser trains."""
        return self.network.parameters()

    def rate_schedule(self) -> Callable[[int], float]:
        """Return a function that gives the share of the learning rate to use at a step."""
        raise NotImplementedError

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer(self.parameter_groups())
        if self.make_scheduler:
            scheduler = self.make_scheduler(optimizer)
            monitor = {"monitor": "val/loss"} if isinstance(scheduler, ReduceLROnPlateau) else {}
            return [optimizer], [{"scheduler": scheduler, **monitor}]
        return [optimizer], [{"scheduler": LambdaLR(optimizer, self.rate_schedule()), "interval": "step"}]


class NetworkModule(FittedModule):
    """Trains a network on `TrainingBatch`es, and logs `train/loss` and `val/loss` as means over the epoch.

    Args:
        network: see `cemt.models.networks`. It may have several outputs, as a bank has.
        target_columns: for each output, the column of the batch's targets that it predicts.
        penalties: by parameter name, the L2 penalty: one number, or a tensor with one for each weight.
    """

    def __init__(
        self,
        network: nn.Module,
        target_columns: Sequence[int],
        penalties: Mapping[str, Tensor | float],
        optimizer: Callable[[Iterable[nn.Parameter]], Optimizer],
        scheduler: Callable[[Optimizer], LRScheduler] | None = None,
    ) -> None:
        super().__init__(network, optimizer, scheduler)
        self.target_columns = list(target_columns)
        self.penalties = {name: torch.as_tensor(penalty) for name, penalty in penalties.items()}
        self.val_metrics = self.metrics()
        self._loss_sum = torch.zeros(())  # over this epoch's training batches

    def metrics(self) -> MetricCollection:
        """Return the metrics to log on validation data, beside the loss."""
        raise NotImplementedError

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Return the loss of each output."""
        raise NotImplementedError

    def predictions(self, outputs: Tensor) -> Tensor:
        """Return the outputs as the metrics take them."""
        return outputs

    @property
    def val_loss_names(self) -> list[str]:
        count = len(self.target_columns)
        return ["val/loss"] if count == 1 else [f"val/loss/{output}" for output in range(count)]

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """Return the network's outputs, as [sentences, length, outputs]. Those for padding are 0."""
        outputs = self.network(features, mask).reshape(*mask.shape, -1)
        return outputs if mask.shape[1] == 1 else outputs.masked_fill(~mask.unsqueeze(2), 0)

    def _mean_losses(self, outputs: Tensor, batch: TrainingBatch) -> Tensor:
        """Return each output's loss, averaged over the batch's rows."""
        losses = self.losses(outputs, batch.targets[..., self.target_columns])
        return (losses * batch.weights.unsqueeze(2)).sum((0, 1))

    def on_fit_start(self) -> None:
        parameters = dict(self.network.named_parameters())
        self._penalised = [(parameters[name], size.to(self.device)) for name, size in self.penalties.items()]

    def training_step(self, batch: TrainingBatch, index: int) -> Tensor:
        loss = self._mean_losses(self(batch.features, batch.mask), batch).sum()
        self._loss_sum = loss.detach() + (self._loss_sum if index else 0)
        if index + 1 == self.trainer.num_training_batches:  # `log` costs as much as a small network's step.
            mean = self._loss_sum / (index + 1) / len(self.target_columns)
            self.log_epoch({"train/loss": mean})
        return loss + sum((size * weights.square()).sum() for weights, size in self._penalised) / 2

    def validation_step(self, batch: TrainingBatch, index: int) -> None:
        outputs = self(batch.features, batch.mask)
        losses = self._mean_losses(outputs, batch)
        self.log_epoch({"val/loss": losses.mean(), **dict(zip(self.val_loss_names, losses, strict=True))})
        if len(self.target_columns) == 1:  # For a whole bank, the metrics would cost more than the training.
            rows = batch.weights > 0
            predictions = self.predictions(outputs[rows][:, 0].float().nan_to_num())
            self.val_metrics.update(predictions, batch.targets[rows][:, self.target_columns[0]].float())
            self.log_dict(self.val_metrics, batch_size=1)

    def rate_schedule(self) -> Callable[[int], float]:
        self.trainer.fit_loop.setup_data()  # It counts the batches, as for `estimated_stepping_batches`.
        steps = math.ceil(self.trainer.num_training_batches / self.trainer.accumulate_grad_batches)
        return partial(_sawtooth, steps)


def _sawtooth(steps_per_epoch: int, step: int) -> float:
    """Return the share of the learning rate to use at a step.

    It falls linearly within each epoch, so that every epoch ends with settled weights that may be the last.
    """
    epoch, steps_done = divmod(step, max(steps_per_epoch, 1))
    return _COOLING**epoch * (1 - steps_done / max(steps_per_epoch, 1))


class Classifier(NetworkModule):
    """Trains logits of being correct, by log loss. Targets may lie between 0 and 1."""

    def metrics(self) -> MetricCollection:
        metrics = {"nce": NCE(), "iroc": IROC(), "cer": CER()}
        return MetricCollection(dict(metrics), prefix="val/", compute_groups=False)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")

    def predictions(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()


class Regressor(NetworkModule):
    """Trains a standardised score, by half the squared error."""

    def metrics(self) -> MetricCollection:
        return MetricCollection({"pearson": PearsonCorrCoef()}, prefix="val/")

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs - targets).square() / 2
