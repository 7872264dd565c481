"""The training and validation rows of one fit, as Lightning takes them."""

from pytorch_lightning import LightningDataModule, Trainer
from torch import Generator
from torch.utils.data import DataLoader

from cemt.store.random_cache import RandomCache, RowFiles, TrainingBatch

_VALIDATION_BATCH = 16_384  # rows


class RowsDataModule(LightningDataModule):
    """Streams rows from disk through the random cache. The seed and the epoch decide their order."""

    trainer: Trainer

    def __init__(self, train: RowFiles, val: RowFiles, batch_size: int, cache_rows: int, seed: int) -> None:
        super().__init__()
        self.train, self.val = train, val
        self.batch_size, self.cache_rows, self.seed = batch_size, cache_rows, seed

    def train_dataloader(self) -> DataLoader[TrainingBatch]:
        return self._loader(self.train, self.batch_size, self.cache_rows)

    def val_dataloader(self) -> DataLoader[TrainingBatch]:
        return self._loader(self.val, _VALIDATION_BATCH, 0)

    def _loader(self, rows: RowFiles, batch_size: int, cache_rows: int) -> DataLoader[TrainingBatch]:
        trainer = self.trainer
        batches = RandomCache(
            rows,
            batch_size,
            cache_rows,
            lambda: [self.seed, trainer.current_epoch],
            trainer.global_rank,
            trainer.world_size,
        )
        # With a generator of its own, a loader leaves alone the global one, which dropout draws from.
        on_gpu = trainer.strategy.root_device.type == "cuda"
        return DataLoader(batches, batch_size=None, pin_memory=on_gpu, generator=Generator())
