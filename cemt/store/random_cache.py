"""Training batches in nearly random order, from rows on disk of any size.

This is the paper's random cache: sentences enter it in file order, and leave from random slots.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from isal import isal_zlib
from torch import Tensor
from torch.utils.data import IterableDataset

from cemt.files.arrays import map_arrays, save_arrays
from cemt.ops.launch import kernel


class TrainingBatch(NamedTuple):
    """Sentences that are padded to one length. At sentence level, and for an MLP, the length is 1.

    The sum of the rows' losses times their `weights` is the batch's loss. Averaged over the batches of an
    epoch and over the ranks, that is the mean loss of a row.
    """

    features: Tensor  # [sentences, length, inputs]
    mask: Tensor  # [sentences, length]; false for padding
    targets: Tensor  # [sentences, length, targets]
    weights: Tensor  # [sentences, length]


class RowFiles:
    """Rows of inputs and targets on disk, as sentences. Those of a similar length are padded alike.

    A padding row has inputs of 0 and targets of NaN.
    """

    def __init__(self, folder: Path, inputs: int) -> None:
        self.folder, self.inputs = folder, inputs
        self.rows = 0  # without the padding
        self.checksums: list[int] = []  # of the files
        self.files: dict[int, list[Path]] = {}  # by padded length
        self.sentences: dict[int, int] = {}  # by padded length

    def append(self, rows: np.ndarray, lengths: np.ndarray | None = None) -> None:
        """Add a matrix of [rows, inputs + targets]. Without `lengths`, each row is a sentence."""
        self.rows += len(rows)
        if lengths is None:
            self._write(rows[:, None])
            return
        starts, padded_lengths = np.cumsum(lengths) - lengths, _padded(lengths)
        for length in np.unique(padded_lengths[lengths > 0]):
            chosen = (padded_lengths == length) & (lengths > 0)
            sentences = rows.take(starts[chosen, None] + np.arange(length), axis=0, mode="clip")
            padding = np.arange(length) >= lengths[chosen, None]
            sentences[padding] = np.where(np.arange(rows.shape[1]) < self.inputs, 0, np.nan)
            self._write(sentences)

    def _write(self, sentences: np.ndarray) -> None:
        count, length, _ = sentences.shape
        if count:
            path = self.folder / f"{len(self.checksums)}.arrow"
            values = np.ascontiguousarray(sentences, np.float32).reshape(count, -1)
            save_arrays(path, {"sentences": values})
            self.checksums.append(isal_zlib.crc32(values.data))
            self.files.setdefault(length, []).append(path)
            self.sentences[length] = self.sentences.get(length, 0) + count

    def read(self, length: int) -> Iterator[np.ndarray]:
        """Yield the sentences of one padded length, a memory-mapped file at a time, each as a flat row."""
        return (map_arrays(path)["sentences"] for path in self.files[length])


def _padded(lengths: np.ndarray) -> np.ndarray:
    """Round lengths up to 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    steps = 2 ** np.maximum(np.log2(np.maximum(lengths, 1)).astype(np.int64) - 1, 0)
    return -(-lengths // steps) * steps


@kernel
def _swap(cache: np.ndarray, slots: np.ndarray, incoming: np.ndarray, batch: np.ndarray) -> None:
    """Move the slots' rows into the batch, and the incoming rows into the slots."""
    for i in range(len(slots)):
        cached, new, out = cache[slots[i]], incoming[i], batch[i]
        for j in range(len(cached)):
            out[j], cached[j] = cached[j], new[j]


class _Queue:
    """The rows of a stream of matrices, from which any number can be taken."""

    def __init__(self, matrices: Iterator[np.ndarray]) -> None:
        self.matrices, self.rest = matrices, np.empty((0, 0), np.float32)

    def take(self, count: int) -> Iterator[np.ndarray]:
        """Yield the next `count` rows, in one piece for each matrix that they are from."""
        while count:
            self.rest = self.rest if len(self.rest) else next(self.matrices)
            piece, self.rest = self.rest[:count], self.rest[count:]
            count -= len(piece)
            yield piece


def shuffled(
    matrices: Iterator[np.ndarray], sizes: Sequence[int], capacity: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield batches of these sizes through a cache of `capacity` rows. Each row leaves exactly once.

    While rows wait, each that leaves is replaced. Then the cache empties in random order.
    """
    queue, total = _Queue(matrices), sum(sizes)
    cache = np.concatenate(list(queue.take(min(max(capacity, *sizes), total))))
    waiting, leaving = total - len(cache), rng.permutation(len(cache))
    for size in sizes:
        batch, replaced = np.empty((size, cache.shape[1]), np.float32), min(size, waiting)
        slots, done = rng.choice(len(cache), replaced, replace=False), 0
        for piece in queue.take(replaced):
            _swap(cache, slots[done : done + len(piece)], piece, batch[done:])
            done += len(piece)
        cache.take(leaving[: size - replaced], axis=0, out=batch[replaced:], mode="clip")
        waiting, leaving = waiting - replaced, leaving[size - replaced :]
        yield batch


@dataclass(eq=False)
class RandomCache(IterableDataset[TrainingBatch]):
    """Whole batches of about `batch_size` rows, each of one padded length.

    All ranks draw the same batches, and each takes its share of the sentences. So they take the same number
    of steps, and together learn what one process does.

    Attributes:
        capacity: the rows that are held in memory, over all lengths.
        seed: gives the seed of a pass, and is called as each begins.
    """

    rows: RowFiles
    batch_size: int
    capacity: int = 0
    seed: Callable[[], Sequence[int]] = lambda: [0]
    rank: int = 0
    world_size: int = 1

    def _batch_sizes(self, length: int) -> list[int]:
        """Return how many sentences each batch of a length has. The numbers differ by at most 1."""
        sentences = self.rows.sentences[length]
        batches = -(-sentences // max(self.batch_size // length, 1))
        return np.diff(np.arange(batches + 1) * sentences // batches).tolist()

    def __len__(self) -> int:
        return sum(len(self._batch_sizes(length)) for length in self.rows.sentences)

    def __iter__(self) -> Iterator[TrainingBatch]:
        rng, counts = np.random.default_rng(self.seed()), self.rows.sentences
        share = self.capacity / sum(length * count for length, count in counts.items())
        sizes = {length: self._batch_sizes(length) for length in counts}
        caches = {
            length: shuffled(self.rows.read(length), sizes[length], round(share * count), rng)
            for length, count in counts.items()
        }
        weight = self.world_size * len(self) / self.rows.rows
        lengths = np.repeat(list(sizes), [len(batches) for batches in sizes.values()])
        for length in rng.permutation(lengths).tolist():
            sentences = next(caches[length])
            yield self._share(torch.from_numpy(sentences).unflatten(1, (length, -1)), weight)

    def _share(self, sentences: Tensor, weight: float) -> TrainingBatch:
        """Return this rank's part of a batch. If it has none, it gets a sentence that weighs nothing."""
        if self.rank >= len(sentences):
            sentences, weight = sentences[:1], 0.0
        else:
            sentences = sentences[self.rank :: self.world_size]
        features, targets = sentences.tensor_split([self.rows.inputs], dim=2)
        mask = ~targets[..., 0].isnan()
        return TrainingBatch(features, mask, targets.nan_to_num(), mask * weight)
