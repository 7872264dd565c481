"""The paper's random cache: rows enter in file order and leave from random slots."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import torch
from isal import isal_zlib
from torch.utils.data import IterableDataset, get_worker_info

from cemt.files.arrays import map_arrays, save_arrays
from cemt.ops.launch import kernel
from cemt.ops.ragged import offsets_of

_LARGEST_TRANSFER = 2**28  # bytes; more would be no faster, and would pin more of the host's memory


class Rows:
    """A float32 matrix on disk, as Arrow files of whole rows that are memory-mapped one at a time."""

    def __init__(self, folder: Path, width: int) -> None:
        self.folder, self.width = folder, width
        self.sizes: list[int] = []
        self.checksums: list[int] = []  # of the files

    def __len__(self) -> int:
        return sum(self.sizes)

    def append(self, rows: np.ndarray) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        values = rows.astype(np.float32, copy=False).ravel()
        save_arrays(self.folder / f"{len(self.sizes)}.arrow", {"rows": values})
        self.checksums.append(isal_zlib.crc32(values.data))
        self.sizes.append(len(rows))

    def read(self, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """A stretch of the rows, file by file."""
        stop = len(self) if stop is None else stop
        for n, (low, high) in enumerate(pairwise(offsets_of(self.sizes))):
            if max(low, start) < min(high, stop):
                rows = map_arrays(self.folder / f"{n}.arrow")["rows"].reshape(-1, self.width)
                yield rows[max(start - low, 0) : stop - low]


@kernel
def _swap(cache: np.ndarray, slots: np.ndarray, incoming: np.ndarray, batch: np.ndarray) -> None:
    for i in range(len(slots)):
        held, new, out = cache[slots[i]], incoming[i], batch[i]
        for j in range(len(held)):
            out[j], held[j] = held[j], new[j]


class _Queue:
    """The rows that have yet to enter."""

    def __init__(self, files: Iterator[np.ndarray]) -> None:
        self.files, self.held = files, np.empty((0, 0), np.float32)

    def swap(self, cache: np.ndarray, slots: np.ndarray, batch: np.ndarray) -> None:
        """Move the slots' rows into the batch, and the next rows into the slots."""
        while len(slots):
            self.held = self.held if len(self.held) else next(self.files)
            count = min(len(slots), len(self.held))
            _swap(cache, slots[:count], self.held, batch)
            slots, batch, self.held = slots[count:], batch[count:], self.held[count:]


def _ahead(batches: Iterator[np.ndarray]) -> Iterator[torch.Tensor]:
    """Draw the next batch on another core while this one is used."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield torch.from_numpy(batch)


class RandomCache(IterableDataset[torch.Tensor]):
    """Batches in nearly random order, from data of any size. Each row leaves exactly once an epoch.

    Ranks and workers read disjoint shard_ranges of the rows, and all take the same number of steps.
    """

    def __init__(
        self, rows: Rows, batch_size: int, capacity: int, seed: int, rank: int = 0, ranks: int = 1
    ) -> None:
        self.rows, self.batch_size, self.capacity = rows, batch_size, max(capacity, batch_size)
        self.seed, self.rank, self.ranks, self.epoch = seed, rank, ranks, 0

    def __iter__(self) -> Iterator[torch.Tensor]:
        worker = get_worker_info()
        workers = worker.num_workers if worker else 1
        reader, readers = self.rank * workers + (worker.id if worker else 0), self.ranks * workers
        start, stop = (len(self.rows) * n // readers for n in (reader, reader + 1))
        steps = -(-len(self.rows) // (readers * self.batch_size))
        sizes = np.diff(np.arange(steps + 1) * (stop - start) // max(steps, 1)).tolist()
        rng = np.random.default_rng([self.seed, self.epoch, reader])
        return _ahead(self._batches(start, stop, sizes, rng))

    def _batches(
        self, start: int, stop: int, sizes: Sequence[int], rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """While rows wait, each that leaves is replaced. Then the cache empties in random order."""
        full = min(start + self.capacity, stop)
        cache = np.concatenate([np.empty((0, self.rows.width), np.float32), *self.rows.read(start, full)])
        queue, waiting, leaving = _Queue(self.rows.read(full, stop)), stop - full, rng.permutation(len(cache))
        for size in sizes:
            batch, replaced = np.empty((size, self.rows.width), np.float32), min(size, waiting)
            queue.swap(cache, rng.choice(len(cache), replaced, replace=False), batch)
            cache.take(leaving[: size - replaced], axis=0, out=batch[replaced:], mode="clip")
            waiting, leaving = waiting - replaced, leaving[size - replaced :]
            yield batch


@dataclass(frozen=True)
class OnCard:
    """The same batches on a GPU. As many as fill an eighth of its free memory go in one transfer."""

    cache: RandomCache
    device: torch.device

    def __iter__(self) -> Iterator[torch.Tensor]:
        room = min(torch.cuda.mem_get_info(self.device)[0] // 8, _LARGEST_TRANSFER)
        batches, width = iter(self.cache), self.cache.rows.width
        while held := list(islice(batches, max(room // (4 * width * self.cache.batch_size), 1))):
            sizes = list(map(len, held))
            pinned = torch.empty(sum(sizes), width, pin_memory=True)
            yield from torch.cat(held, out=pinned).to(self.device, non_blocking=True).split(sizes)
