"""The MLP classifier and regressor, as LightningModules over a bank."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torchmetrics import MetricCollection, PearsonCorrCoef

from cemt.metrics import CER, IROC, NCE
from cemt.models.bank import Bank, Member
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


class _BankModule(LightningModule):
    """Each member stops early on its own.

    Lightning's step costs more than a batch does, so a step takes a block of rows and cuts it into batches.
    A member that is alone also logs `metrics`; in a bank they would cost more than the training.
    """

    sums: Tensor  # of each member's validation loss

    def __init__(self, bank: Bank, schedule: Schedule, metrics: MetricCollection) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.bank, self.schedule = bank, schedule
        self.best = [Best(bank.network(k)) for k in range(len(bank.members))]
        self.metrics, self.rows = metrics, 0
        self.register_buffer("sums", torch.zeros(len(self.best), dtype=torch.float64))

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
        outputs, labels = self.bank(rows), self.bank.labels(rows)
        self.sums += self.bank.losses(outputs, labels).sum(1)
        self.rows += len(rows)
        if len(self.best) == 1:
            own = outputs[0].nan_to_num()
            self.metrics.update(own if self.bank.regression else own.sigmoid(), labels[0])

    def on_validation_epoch_end(self) -> None:
        epoch, patience, last = self.current_epoch + 1, self.schedule.patience, self.last_batch
        figures = {"train/loss": float(self.bank.losses(self.bank(last), self.bank.labels(last)).mean())}
        if len(self.best) == 1:
            figures |= {f"val/{name}": float(value) for name, value in self.metrics.compute().items()}
        for k, (best, loss) in enumerate(zip(self.best, (self.sums / self.rows).tolist(), strict=True)):
            if best.waited < patience:
                figures["val/loss" + (f"/{k}" if len(self.best) > 1 else "")] = loss
                best.waited = 0 if loss < best.loss - _PROGRESS else best.waited + 1
                if loss < best.loss + self.schedule.tolerance:
                    best.network, best.loss, best.epoch = self.bank.network(k), min(best.loss, loss), epoch
        self.metrics.reset()
        self.sums.zero_()
        self.rows = 0
        if self.logger:
            self.logger.log_metrics(figures, epoch)
        self.trainer.should_stop = all(best.waited >= patience for best in self.best)


class MLPClassifier(_BankModule):
    def __init__(self, members: Sequence[Member], features: int, seed: int, schedule: Schedule) -> None:
        metrics = MetricCollection({"nce": NCE(), "iroc": IROC(), "cer": CER()}, compute_groups=False)
        super().__init__(Bank(members, features, seed), schedule, metrics)


class MLPRegressor(_BankModule):
    def __init__(self, members: Sequence[Member], features: int, seed: int, schedule: Schedule) -> None:
        metrics = MetricCollection({"pearson": PearsonCorrCoef()})
        super().__init__(Bank(members, features, seed, regression=True), schedule, metrics)
