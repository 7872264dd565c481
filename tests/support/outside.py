"""What a researcher brings to a run: networks and callbacks."""

import os
import signal
from pathlib import Path

import torch
from pytorch_lightning import Callback
from torch import nn


class Convolution(nn.Module):
    """It ignores its mask, and has buffers beside its weights."""

    def __init__(self, inputs, width=3):
        super().__init__()
        self.layers = nn.Sequential(nn.BatchNorm1d(inputs), nn.Conv1d(inputs, 1, width, padding="same"))

    def forward(self, features, mask):
        return self.layers(features.transpose(1, 2)).squeeze(1)


class Unsqueezed(nn.Linear):
    def __init__(self, inputs):
        super().__init__(inputs, 1)

    def forward(self, features, mask):
        return super().forward(features)


class Spy(Callback):
    """Notes, for each fit, what it saw."""

    fits = []  # noqa: RUF012

    def on_train_start(self, trainer, module):
        optimizer = trainer.optimizers[0]
        self.fits.append(
            {"optimizer": optimizer, "rates": [], "losses": [], "logged": [], "trainer": trainer}
        )

    def on_train_batch_start(self, trainer, module, batch, index):
        self.fits[-1]["rates"].append(trainer.optimizers[0].param_groups[0]["lr"])
        with torch.no_grad():
            logits = module(batch.features, batch.mask)[batch.mask]
            losses = nn.functional.binary_cross_entropy_with_logits(
                logits, batch.targets[batch.mask], reduction="none"
            )
        self.fits[-1]["losses"].append((trainer.current_epoch, losses.flatten().tolist()))

    def on_train_epoch_end(self, trainer, module):
        self.fits[-1]["logged"].append(
            {name: float(value) for name, value in trainer.callback_metrics.items()}
        )


class Fault(Callback):
    """Rank 1 is killed, or runs out of space. If `stuck`, rank 0 does not notice, as under NCCL."""

    def __init__(self, kill=True, stuck=False):
        self.kill, self.stuck = kill, stuck

    def on_train_batch_end(self, trainer, *_):
        Path(f"rank-{trainer.global_rank}").write_text(str(os.getpid()))
        trainer.strategy.barrier()
        if trainer.global_rank == 1 and self.kill:
            signal.raise_signal(signal.SIGKILL)
        if trainer.global_rank == 1:
            raise OSError(28, "No space left on device")
        if self.stuck:
            signal.pause()


class Masking(Unsqueezed):
    def forward(self, features, mask):
        return super().forward(features, mask).squeeze(2).masked_fill(~mask, -torch.inf)
