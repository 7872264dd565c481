"""Model 1: a thread for each target word of the corpus.

The GPU finds the table's cells itself, and keeps them in a hash table between rounds. A slot's probability
and share are adjacent, to be fetched together. Threads add in no fixed order, so the last digits vary.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import cuda

from cemt.errors import InputError
from cemt.ops import model1
from cemt.ops.cuda.gpu import (
    batches,
    device,
    full,
    kernel,
    launch,
    memory_budget,
    row_at,
    row_of,
    send,
    send_rows,
    threads_for,
)
from cemt.ops.hashing import GOLDEN
from cemt.ops.ragged import Ragged, Rows, offsets_of

_FREE = -1
_MAX_PROBES = 128  # slots tried for one key, before the table counts as full
_SLOT_BYTES = 24
_MAX_INITIAL_SLOTS = 1 << 27  # at most, before it is known that more are needed

Corpus = Callable[[], Iterable[tuple[Any, Any]]]  # the sources and targets of each batch, on the GPU

share = device(model1.share.py_func)


@device
def _slot(keys: np.ndarray, target: int, source: int, sizes: np.ndarray) -> int:
    """Return a cell's slot, inserting the cell if it is new, or -1 if the table is full.

    `sizes` counts each target word's cells. Only the thread that wins the compare-and-swap counts a new one.
    """
    key = np.int64(target) << 32 | source
    mask = len(keys) - 1
    slot = np.int64(np.uint64(key) * GOLDEN >> np.uint64(32)) & mask
    for _ in range(_MAX_PROBES):
        stored = keys[slot]
        if stored == _FREE:
            stored = cuda.atomic.cas(keys, slot, _FREE, key)
            if stored == _FREE:
                cuda.atomic.add(sizes, target, 1)
        if stored == _FREE or stored == key:  # noqa: SIM109
            return int(slot)
        slot = (slot + 1) & mask
    return -1


@kernel
def collect_kernel(source: Rows, target: Rows, empty: int, keys: np.ndarray, sizes: np.ndarray) -> None:
    """Insert every pair of a target word and a source word of its sentence into the hash table.

    `empty` is the empty word, or -1. The last entry of `sizes` is set to 1 if the table is full.
    """
    for token in range(cuda.grid(1), len(target[0]), cuda.gridsize(1)):
        if sizes[len(sizes) - 1]:
            return
        words = row_of(source, row_at(target[1], token))
        for i in range(len(words) + int(empty >= 0)):
            if _slot(keys, target[0][token], words[i] if i < len(words) else empty, sizes) < 0:
                sizes[len(sizes) - 1] = 1


@kernel
def list_kernel(
    keys: np.ndarray, next_cell: np.ndarray, cells: Rows, table: np.ndarray, initial: float
) -> None:
    """List each cell's source word and slot in its target word's row, and give it a first probability."""
    for slot in range(cuda.grid(1), len(keys), cuda.gridsize(1)):
        if keys[slot] != _FREE:
            cell = cuda.atomic.add(next_cell, keys[slot] >> 32, 1)
            cells[0][cell], cells[1][cell] = keys[slot] & 0xFFFFFFFF, slot
            table[slot, 0], table[slot, 1] = initial, 1.0


@kernel
def expect_kernel(
    source: Rows,
    target: Rows,
    empty: int,
    keys: np.ndarray,
    sizes: np.ndarray,
    table: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Run the E-step: add each target word's share to the cells of its sentence's source words."""
    for token in range(cuda.grid(1), len(target[0]), cuda.gridsize(1)):
        words = row_of(source, row_at(target[1], token))
        slots = scratch[: len(words) + int(empty >= 0), cuda.grid(1)]
        for i in range(len(slots)):
            slots[i] = _slot(keys, target[0][token], words[i] if i < len(words) else empty, sizes)
        word_share = share(table[:, 0], slots)
        for i in range(len(slots)):
            cuda.atomic.add(table, (np.int64(slots[i]), 1), word_share)


@kernel
def count_kernel(cells: Rows, table: np.ndarray, totals: np.ndarray) -> None:
    """Turn each cell's probability into its expected count, and sum the counts by source word."""
    for cell in range(cuda.grid(1), len(cells[0]), cuda.gridsize(1)):
        slot = cells[1][cell]
        table[slot, 0] *= table[slot, 1]
        cuda.atomic.add(totals, cells[0][cell], table[slot, 0])


@kernel
def normalise_kernel(cells: Rows, table: np.ndarray, totals: np.ndarray, probabilities: np.ndarray) -> None:
    """Run the M-step: divide each count by its source word's total, and zero the shares."""
    for cell in range(cuda.grid(1), len(cells[0]), cuda.gridsize(1)):
        slot = cells[1][cell]
        table[slot, 0] = probabilities[cell] = table[slot, 0] / totals[cells[0][cell]]
        table[slot, 1] = 0.0


def _corpus(source: Ragged, target: Ragged) -> Corpus:
    """Return a function that gives the batches on the GPU.

    A corpus that fits in one batch is sent once and stays there. A larger one is sent again for each pass.
    """
    ranges = list(batches(4 * (source.lengths + target.lengths) + 16))

    def sent() -> Iterable[tuple[Any, Any]]:
        return ((send_rows(source, *bounds), send_rows(target, *bounds)) for bounds in ranges)

    return list(sent()).copy if len(ranges) == 1 else sent


def _collect(corpus: Corpus, empty: int, targets: int, guess: int) -> tuple[Any, Any]:
    """Return the hash table's keys and each target word's number of cells. It doubles until they fit."""
    max_slots = min(1 << max(memory_budget() // _SLOT_BYTES, 1).bit_length() - 1, 1 << 32)
    slots = min(1 << guess.bit_length(), _MAX_INITIAL_SLOTS, max_slots)
    while slots <= max_slots:
        keys = full(slots, _FREE, np.int64)
        sizes = full(targets + 1, 0, np.int64)
        for source, target in corpus():
            launch(collect_kernel, threads_for(len(target[0])), source, target, empty, keys, sizes)
        if not sizes[targets]:
            return keys, sizes
        slots *= 2
    raise InputError("Model 1's table does not fit in the GPU's free memory. Choose the device cpu.")


def train_model1(
    source: Ragged, target: Ragged, iterations: int | None, empty_word: int | None
) -> model1.TranslationTable:
    """Train Model 1 on the GPU. See `cemt.ops.train_model1`."""
    corpus = _corpus(source, target)
    empty = -1 if empty_word is None else int(empty_word)
    words = int(source.tokens.max(initial=max(empty, 0))) + 1
    longest = int(source.lengths.max(initial=0)) + 1
    keys, sizes = _collect(corpus, empty, int(target.tokens.max(initial=-1)) + 1, 8 * len(target.tokens))
    offsets = offsets_of(lengths := sizes.copy_to_host()[:-1])
    size = int(offsets[-1])
    table = cuda.device_array((len(keys), 2), np.float64)
    cells = cuda.device_array(size, np.int32), cuda.device_array(size, np.uint32)
    initial = 1 / max(int(np.count_nonzero(lengths)), 1)
    launch(list_kernel, threads_for(len(keys)), keys, *send(offsets), cells, table, initial)
    latest = cuda.device_array(size, np.float64)
    probabilities = np.empty(size)
    threads = threads_for(len(target.tokens), 4 * longest)
    scratch = cuda.device_array((longest, threads), np.uint32)

    def maximise(normalised: bool = True) -> None:
        totals = full(words, 0 if normalised else 1, np.float64)
        if normalised:
            launch(count_kernel, threads_for(size), cells, table, totals)
        launch(normalise_kernel, threads_for(size), cells, table, totals, latest)

    def rounds(count: int) -> None:
        for _ in range(count):
            for batch in corpus():
                launch(expect_kernel, threads, *batch, empty, keys, sizes, table, scratch)
            maximise()
        latest.copy_to_host(probabilities)

    maximise(normalised=empty_word is None)
    if iterations is None:
        rounds(0)
    model1.run_em(rounds, probabilities, iterations)
    return model1.TranslationTable(Ragged(cells[0].copy_to_host(), offsets), probabilities)
