"""Naive Bayes as a LightningModule: one pass that counts."""

from collections.abc import Mapping

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor

from cemt.models.bayes import Bayes, Coder, log_odds
from cemt.ops.ragged import offsets_of


class NaiveBayes(LightningModule):
    """A row holds each feature's code, and then the label."""

    starts: Tensor
    counts: Tensor

    def __init__(self, coders: Mapping[str, Coder], discount: float) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.coders, self.discount = coders, discount
        self.offsets = offsets_of([len(coder) for coder in coders.values()])
        self.register_buffer("starts", torch.from_numpy(self.offsets[:-1]))
        self.register_buffer("counts", torch.zeros(2 * self.offsets[-1], dtype=torch.int64))

    def configure_optimizers(self) -> None:
        """Counting needs none."""

    def training_step(self, rows: Tensor, index: int) -> None:
        codes = rows.long()
        cells = codes[:, :-1].add_(self.starts).mul_(2).add_(codes[:, -1:])
        self.counts += torch.bincount(cells.flatten(), minlength=len(self.counts))

    def on_train_epoch_end(self) -> None:
        self.counts = self.trainer.strategy.reduce(self.counts, reduce_op="sum")

    def estimate(self) -> Bayes:
        counts = np.split(self.counts.view(-1, 2).cpu().numpy(), self.offsets[1:-1])
        wrong, correct = counts[0].sum(0)
        terms = {
            name: log_odds(name, own, self.discount) for name, own in zip(self.coders, counts, strict=True)
        }
        return Bayes(float(np.log(correct / wrong)), self.coders, terms)
