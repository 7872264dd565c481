"""The network's rows in batches of similar length, as Lightning takes them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from pytorch_lightning import LightningDataModule, Trainer
from torch import Generator, Tensor
from torch.utils.data import DataLoader, IterableDataset

from cemt.neural.batches import Encode, PairPassages, PassageBatch, encoded
from cemt.neural.frozen_encoder import by_size
from cemt.neural.network import Judgement
from cemt.training.encoder.rows import Row

ROW_COST = 12  # A row counts as so many pieces more than it has, which limits the rows of a batch of phrases.
_JITTER = 3  # pieces. Rows whose lengths are this close meet in other batches in each epoch.


class RowBatch(NamedTuple):
    passages: PassageBatch
    targets: Judgement  # for each row, and for each piece of the passages. NaN is none.
    corpora: Tensor  # each row's

    @classmethod
    def of(cls, rows: Sequence[Row], encode: Encode) -> "RowBatch":
        states = encoded((text for row in rows for text in (row.source, row.target)), encode)
        passages = PairPassages([(states[row.source], states[row.target]) for row in rows]).batch()

        def of_pieces(targets: Sequence[np.ndarray | None]) -> Tensor:
            parts = [
                np.full(len(row), np.nan) if part is None else part
                for row, part in zip(rows, targets, strict=True)
            ]
            flat = torch.from_numpy(np.concatenate(parts, dtype=np.float32))
            return flat[passages.indices].masked_fill(~passages.mask, torch.nan)

        targets = Judgement(
            torch.tensor([row.quality for row in rows], dtype=torch.float32),
            torch.tensor([row.intact for row in rows], dtype=torch.float32),
            of_pieces([row.piece_quality for row in rows]),
            of_pieces([row.piece_intact for row in rows]),
        )
        return cls(passages, targets, torch.tensor([row.corpus for row in rows]))


class RowBatches(IterableDataset[RowBatch]):
    """One rank's batches. Every rank and every epoch has equally many.

    Args:
        batch_pieces: how many pieces a batch has on each rank.
        entropy: gives the numbers that decide this epoch's order.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        encode: Encode,
        batch_pieces: int,
        entropy: Callable[[], list[int]],
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        self.rows, self.encode, self.entropy, self.rank, self.ranks = rows, encode, entropy, rank, ranks
        self.lengths = np.array([len(row) + ROW_COST for row in rows])
        self.batch_ends = np.cumsum([len(batch) for batch in by_size(self.lengths, batch_pieces)])

    def __len__(self) -> int:
        return -(-len(self.batch_ends) // self.ranks)

    def __iter__(self) -> Iterator[RowBatch]:
        rng = np.random.default_rng(self.entropy())
        batches = np.split(
            np.argsort(self.lengths + _JITTER * rng.random(len(self.rows))), self.batch_ends[:-1]
        )
        for number in np.resize(rng.permutation(len(batches)), (len(self), self.ranks))[:, self.rank]:
            yield RowBatch.of([self.rows[index] for index in batches[number]], self.encode)


class EncoderDataModule(LightningDataModule):
    """Reads the rows' states from the cache. The seed and the epoch decide the order of the training rows."""

    trainer: Trainer

    def __init__(
        self, train: Sequence[Row], val: Sequence[Row], encode: Encode, batch_pieces: int, seed: int
    ) -> None:
        super().__init__()
        self.train, self.val, self.encode, self.batch_pieces, self.seed = (
            train,
            val,
            encode,
            batch_pieces,
            seed,
        )

    def train_dataloader(self) -> DataLoader[RowBatch]:
        return self._loader(self.train, lambda: [self.seed, self.trainer.current_epoch])

    def val_dataloader(self) -> DataLoader[RowBatch]:
        return self._loader(self.val, lambda: [self.seed])

    def _loader(self, rows: Sequence[Row], entropy: Callable[[], list[int]]) -> DataLoader[RowBatch]:
        rank, ranks = self.trainer.global_rank, self.trainer.world_size
        batches = RowBatches(rows, self.encode, max(self.batch_pieces // ranks, 1), entropy, rank, ranks)
        # With a generator of its own, a loader leaves alone the global one, which dropout draws from.
        return DataLoader(batches, batch_size=None, generator=Generator())
