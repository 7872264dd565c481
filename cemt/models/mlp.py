"""The MLP classifier, as a LightningModule over a bank."""

import math
from dataclasses import dataclass

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchmetrics import MeanMetric, MetricCollection

from cemt.metrics import CER, IROC, NCE
from cemt.models.bank import Bank
from cemt.models.network import Network

OPTIMIZERS = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}
# The learning rate falls to 0 within each epoch, and starts the next at this share of the last.
_COOLING = 0.8
_PROGRESS = 1e-4  # A smaller fall in validation loss does not put off stopping.


@dataclass(frozen=True)
class Schedule:
    batches: int  # in an epoch
    batch_size: int
    learning_rate: float
    optimizer: str
    patience: int
    tolerance: float  # a difference in validation loss that is mere noise


@dataclass
class Best:
    """A member at its latest epoch that was, within the tolerance, its best on validation data."""

    network: Network
    loss: float = math.inf  # the least so far
    epoch: int = 0
    waited: int = 0


class MLPClassifier(LightningModule):
    """Each member stops early on its own.

    Lightning's step costs more than a batch does, so a step takes a block of rows and cuts it into batches.
    """

    def __init__(self, bank: Bank, schedule: Schedule) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.bank, self.schedule = bank, schedule
        self.best = [Best(bank.network(k)) for k in range(len(bank.members))]
        self.losses = [MeanMetric(nan_strategy="disable") for _ in self.best]
        self.metrics = [
            MetricCollection({"nce": NCE(), "iroc": IROC(), "cer": CER()}, compute_groups=False)
            for _ in self.best
        ]
        self._follow_device = nn.ModuleList([*self.losses, *self.metrics])

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return OPTIMIZERS[self.schedule.optimizer](
            self.parameters(), lr=self.schedule.learning_rate, fused=True
        )

    def on_train_epoch_start(self) -> None:
        self.batches_done = 0

    def training_step(self, block: Tensor, index: int) -> None:
        optimizer, schedule = self.trainer.optimizers[0], self.schedule
        highest = schedule.learning_rate * _COOLING**self.current_epoch
        for rows in block.tensor_split(-(-len(block) // schedule.batch_size)):
            optimizer.param_groups[0]["lr"] = highest * max(1 - self.batches_done / schedule.batches, 0.01)
            self.batches_done += 1
            self.bank.set_gradients(rows)
            optimizer.step()
        self.last_batch = rows

    def validation_step(self, rows: Tensor, index: int) -> None:
        for loss, metrics, logits, labels in zip(
            self.losses, self.metrics, self.bank(rows), self.bank.labels(rows), strict=True
        ):
            loss.update(binary_cross_entropy_with_logits(logits, labels, reduction="none"))
            metrics.update(logits.nan_to_num().sigmoid(), labels)

    def on_validation_epoch_end(self) -> None:
        epoch, patience = self.current_epoch + 1, self.schedule.patience
        train_loss = binary_cross_entropy_with_logits(
            self.bank(self.last_batch), self.bank.labels(self.last_batch)
        )
        figures = {"train/loss": float(train_loss)}
        for k, best in enumerate(self.best):
            own = {
                name: float(value)
                for name, value in {"loss": self.losses[k].compute(), **self.metrics[k].compute()}.items()
            }
            self.losses[k].reset()
            self.metrics[k].reset()
            if best.waited < patience:
                figures |= {
                    f"val/{name}" + (f"/{k}" if len(self.best) > 1 else ""): value
                    for name, value in own.items()
                }
                best.waited = 0 if own["loss"] < best.loss - _PROGRESS else best.waited + 1
                if own["loss"] < best.loss + self.schedule.tolerance:
                    best.network, best.loss, best.epoch = (
                        self.bank.network(k),
                        min(best.loss, own["loss"]),
                        epoch,
                    )
        if self.logger:
            self.logger.log_metrics(figures, epoch)
        self.trainer.should_stop = all(best.waited >= patience for best in self.best)
