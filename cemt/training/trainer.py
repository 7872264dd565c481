"""Running Lightning over rows on disk, on every rank."""

import logging
import signal
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningDataModule, LightningModule, Trainer
from pytorch_lightning.callbacks import LambdaCallback
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from torch import distributed

from cemt.console import progress, say
from cemt.models.bank import Member
from cemt.models.mlp import Best, MLPClassifier, MLPRegressor, Schedule
from cemt.report.tensorboard import Events
from cemt.store.random_cache import OnCard, RandomCache, Rows
from cemt.training import config, ranks
from cemt.training.checkpoint import checkpoint_in, restore, save_checkpoint

_BATCHES_IN_A_BLOCK = 8
_READING_BLOCK = 16_384


class RowsDataModule(LightningDataModule):
    """This rank's share of the training and validation rows, in blocks."""

    trainer: Trainer

    def __init__(
        self,
        train: Rows,
        val: Rows | None = None,
        block: int = _READING_BLOCK,
        capacity: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.train, self.val, self.block, self.capacity, self.seed = train, val, block, capacity, seed
        self.epochs_before = 0  # in an earlier run

    def train_dataloader(self) -> Iterable[torch.Tensor]:
        epoch = self.epochs_before + self.trainer.current_epoch
        return self._blocks(self.train, self.block, self.capacity, epoch)

    def val_dataloader(self) -> Iterable[torch.Tensor]:
        return self._blocks(self.val, _READING_BLOCK) if self.val else []

    def _blocks(self, rows: Rows, block: int, capacity: int = 0, epoch: int = 0) -> Iterable[torch.Tensor]:
        trainer, device = self.trainer, self.trainer.strategy.root_device
        cache = RandomCache(rows, block, capacity, self.seed, trainer.global_rank, trainer.world_size)
        cache.epoch = epoch
        return OnCard(cache, device) if device.type == "cuda" else cache


def train_bank(
    members: Sequence[Member],
    features: int,
    train: Rows,
    val: Rows,
    mlp: config.Model,
    settings: config.Trainer,
    seed: int,
    *,
    regression: bool = False,
    tolerance: float = 0.0,
    logs: Path | None = None,
    checkpoints: Path | None = None,
    title: str = "Training",
) -> list[Best]:
    """Each member at its best epoch. The ranks share each batch, so their number changes no setting."""
    share = _parts(len(train), settings.ranks)
    batch = _parts(mlp.batch_size or min(max(len(train) // 100, 64), 4096), settings.ranks)
    block, batches = batch * _BATCHES_IN_A_BLOCK, _parts(share, batch)
    cuts = _parts(batches, _parts(share, block))
    schedule = Schedule(
        batches, cuts, mlp.learning_rate, mlp.optimizer, settings.max_epochs, settings.patience, tolerance
    )
    module = (MLPRegressor if regression else MLPClassifier)(members, features, seed, schedule)
    data = RowsDataModule(train, val, block, settings.cache_rows, seed)
    made_from = train.checksums, val.checksums, members, features, regression, schedule, block, settings, seed
    checkpoint = checkpoints and checkpoint_in(checkpoints, *made_from)
    if checkpoint:
        restore(module, checkpoint)
    data.epochs_before = done = len(module.history)
    if events := logs and Events(logs):
        for epoch, figures in enumerate(module.history, 1):
            events.add_scalars(figures, epoch)
    with progress(title) as step:

        def after_epoch(*_: object) -> None:
            if checkpoint:
                save_checkpoint(module, checkpoint)
            if events:
                events.add_scalars(module.history[-1], len(module.history))
            step(f"(epoch {len(module.history)})")

        if not module.finished:
            if done:
                say(f"{title} goes on after epoch {done}.", "dim")
            _fit(
                module,
                data,
                settings,
                settings.max_epochs - done,
                LambdaCallback(on_train_epoch_end=after_epoch),
            )
    return module.best


def count_rows(module: LightningModule, rows: Rows, settings: config.Trainer) -> None:
    """One pass, for a module that only counts."""
    with progress("Counting"):
        _fit(module, RowsDataModule(rows), settings, 1)


def _parts(whole: int, part: int) -> int:
    return -(-whole // part)


def _fit(
    module: LightningModule, data: RowsDataModule, settings: config.Trainer, epochs: int, *callbacks: Callback
) -> None:
    """The first rank has the others do the same, without the callbacks."""
    if settings.ranks > 1 and distributed.get_rank() == 0:
        ranks.order(partial(_fit, module, data, settings, epochs))
    with _quiet():
        trainer = Trainer(
            accelerator=settings.accelerator,
            devices=settings.devices,
            num_nodes=settings.num_nodes,
            strategy=_OwnGradients() if settings.ranks > 1 else "auto",
            plugins=[_Started(settings.devices)],
            callbacks=[_KeepSigterm(), *callbacks],
            max_epochs=epochs,
            reload_dataloaders_every_n_epochs=1,
            use_distributed_sampler=False,
            num_sanity_val_steps=0,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        trainer.fit(module, datamodule=data)


class _OwnGradients(DDPStrategy):
    def configure_ddp(self) -> None:
        """Torch's wrapper hooks into autograd, which no module here uses. They add up their own sums."""


class _Started(LightningEnvironment):
    """The ranks are running already, so Lightning starts none, and need not look for MPI or Slurm."""

    def __init__(self, devices: int) -> None:
        super().__init__()
        self.node, self.local = divmod(distributed.get_rank() if distributed.is_initialized() else 0, devices)

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self.node

    def local_rank(self) -> int:
        return self.local


class _KeepSigterm(Callback):
    """Lightning's handler would end a run with the status of success, and a pre-empted job for good."""

    def __init__(self) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, *_: Any) -> None:
        if signal.getsignal(signal.SIGTERM) != self.handler:
            signal.signal(signal.SIGTERM, self.handler)


@contextmanager
def _quiet() -> Iterator[None]:
    """Matrices this small gain little from threads, and the random cache has a use for the next core."""
    loggers = {log: log.level for log in map(logging.getLogger, ("pytorch_lightning", "lightning_fabric"))}
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for log in loggers:
        log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric|torchmetrics")
            yield
    finally:
        torch.set_num_threads(threads)
        for log, level in loggers.items():
            log.setLevel(level)
