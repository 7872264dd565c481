"""The MLP classifier and regressor, as LightningModules over a bank."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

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
    cuts: int  # batches in a block, which are as many on every rank
    learning_rate: float
    optimizer: str
    max_epochs: int
    patience: int
    tolerance: float  # a difference in validation loss that is mere noise


@dataclass(frozen=True)
class Best:
    """A member at its latest epoch that was, within the tolerance, its best on validation data."""

    network: Network
    loss: float  # the least of any epoch
    epoch: int


class BankModule(LightningModule):
    """Each member stops early on its own. `state_dict`, `moments` and `history` are all that training leaves.

    Lightning's step costs more than a batch does, so a step takes a block of rows and cuts it into batches.
    A member that is alone also measures `metrics`; in a bank they would cost more than the training.
    """

    sums: Tensor  # of each member's validation loss, and then the number of rows
    least: Tensor  # each member's least validation loss
    epochs: Tensor  # the epoch at which it is in `kept`
    waited: Tensor  # the epochs since its loss last fell

    def __init__(self, bank: Bank, schedule: Schedule, metrics: MetricCollection) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.bank, self.kept, self.schedule, self.metrics = bank, deepcopy(bank), schedule, metrics
        self.moments: dict[int, dict[str, Any]] = {}  # the optimiser's state
        self.history: list[dict[str, float]] = []  # each epoch's figures
        self.members = len(bank.members)
        self.register_buffer("sums", torch.zeros(self.members + 1, dtype=torch.float64))
        self.register_buffer("least", torch.full([self.members], torch.inf, dtype=torch.float64))
        self.register_buffer("epochs", torch.zeros(self.members, dtype=torch.int64))
        self.register_buffer("waited", torch.zeros(self.members, dtype=torch.int64))

    @property
    def finished(self) -> bool:
        stopped = bool((self.waited >= self.schedule.patience).all())
        return stopped or len(self.history) >= self.schedule.max_epochs

    @property
    def best(self) -> list[Best]:
        networks = map(self.kept.network, range(self.members))
        return list(map(Best, networks, self.least.tolist(), self.epochs.tolist()))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        optimizer = OPTIMIZERS[self.schedule.optimizer](self.bank.parameters(), fused=True)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": self.moments})
        return optimizer

    def on_train_epoch_start(self) -> None:
        self.batches_done = 0

    def training_step(self, block: Tensor, index: int) -> None:
        optimizer, schedule, shared = self.trainer.optimizers[0], self.schedule, self.trainer.world_size > 1
        highest = schedule.learning_rate * _COOLING ** len(self.history)
        for rows in block.tensor_split(schedule.cuts):
            optimizer.param_groups[0]["lr"] = highest * max(1 - self.batches_done / schedule.batches, 0.01)
            self.batches_done += 1
            self.bank.set_gradients(rows)
            if shared:
                self._share_gradients(len(rows))
            optimizer.step()
        self.last_batch = rows

    def _share_gradients(self, rows: int) -> None:
        """Make them those of all the ranks' rows together, in one message. A rank may have no rows."""
        gradients = [own.grad.view(-1) for own in self.bank.parameters() if own.grad is not None]
        sums = self._total(torch.cat([*gradients, gradients[0].new_ones(1)]).mul_(rows))
        means = sums[:-1].div_(sums[-1].clamp(min=1))
        for own, mean in zip(gradients, means.split(list(map(len, gradients))), strict=True):
            own.copy_(mean)

    def _total(self, own: Tensor) -> Tensor:
        return self.trainer.strategy.reduce(own, reduce_op="sum")

    def validation_step(self, rows: Tensor, index: int) -> None:
        outputs, labels = self.bank(rows), self.bank.labels(rows)
        self.sums[:-1] += self.bank.losses(outputs, labels).sum(1)
        self.sums[-1] += len(rows)
        if self.members == 1 and len(rows):
            own = outputs[0].nan_to_num()
            self.metrics.update(own if self.bank.regression else own.sigmoid(), labels[0])

    def on_validation_epoch_end(self) -> None:
        """Every rank gets the same sums, and so stops at the same epoch."""
        sums, going = self._total(self.sums), self.waited < self.schedule.patience
        losses = sums[:-1] / sums[-1]
        self.history.append(self._figures(losses.tolist(), going.tolist()))
        better = going & (losses < self.least + self.schedule.tolerance)
        self.waited.add_(1).masked_fill_(going & (losses < self.least - _PROGRESS), 0)
        self.least[better] = self.least.minimum(losses)[better]
        self.epochs[better] = len(self.history)
        for kept, own in zip(self.kept.parameters(), self.bank.parameters(), strict=True):
            kept.data[better] = own.data[better]
        self.moments = self.trainer.optimizers[0].state_dict()["state"]
        self.metrics.reset()
        self.sums.zero_()
        self.trainer.should_stop = self.finished

    def _figures(self, losses: list[float], going: list[bool]) -> dict[str, float]:
        last = self.last_batch
        figures = {"train/loss": float(self.bank.losses(self.bank(last), self.bank.labels(last)).mean())}
        if self.members > 1:
            return figures | {f"val/loss/{k}": loss for k, loss in enumerate(losses) if going[k]}
        measured = {"loss": losses[0], **self.metrics.compute()}
        return figures | {f"val/{name}": float(value) for name, value in measured.items()}


class MLPClassifier(BankModule):
    def __init__(self, members: Sequence[Member], features: int, seed: int, schedule: Schedule) -> None:
        metrics = MetricCollection({"nce": NCE(), "iroc": IROC(), "cer": CER()}, compute_groups=False)
        super().__init__(Bank(members, features, seed), schedule, metrics)


class MLPRegressor(BankModule):
    def __init__(self, members: Sequence[Member], features: int, seed: int, schedule: Schedule) -> None:
        metrics = MetricCollection({"pearson": PearsonCorrCoef()})
        super().__init__(Bank(members, features, seed, regression=True), schedule, metrics)
