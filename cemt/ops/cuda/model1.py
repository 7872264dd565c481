"""Model 1: a thread for each target word of the corpus.

The card finds the table's cells itself, and keeps them in a hash table between rounds. A slot's probability
and share stand side by side, to be fetched together. Threads add in no fixed order, so the last digits vary.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba import cuda

from cemt.errors import InputError
from cemt.ops import model1
from cemt.ops.cuda.card import (
    batches,
    device,
    full,
    kernel,
    launch,
    room,
    row_at,
    row_of,
    send,
    send_rows,
    threads_for,
)
from cemt.ops.hashing import GOLDEN
from cemt.ops.ragged import Ragged, Rows, offsets_of

_FREE = -1
_PATIENCE = 128  # slots tried for one key, before the table counts as full
_SLOT_BYTES = 24
_FIRST_SLOTS = 1 << 27  # at most, before it is known that more are needed

Corpus = Callable[[], Iterable[tuple[Any, Any]]]  # the sources and targets of each batch, on the card

share = device(model1.share.py_func)


@device
def _slot(keys: np.ndarray, target: int, source: int, sizes: np.ndarray) -> int:
    """The slot of a cell, or -1 if there is no room. A new cell is counted in its target word's size."""
    key, mask = np.int64(target) << 32 | source, len(keys) - 1
    slot = np.int64(np.uint64(key) * GOLDEN >> np.uint64(32)) & mask
    for _ in range(_PATIENCE):
        found = keys[slot]
        if found == _FREE:
            found = cuda.atomic.cas(keys, slot, _FREE, key)
            if found == _FREE:
                cuda.atomic.add(sizes, target, 1)
        if found == _FREE or found == key:  # noqa: SIM109
            return int(slot)
        slot = (slot + 1) & mask
    return -1


@kernel
def collect_kernel(source: Rows, target: Rows, empty: int, keys: np.ndarray, sizes: np.ndarray) -> None:
    """`empty` is the empty word, or -1. The last size is set if the table is full."""
    for place in range(cuda.grid(1), len(target[0]), cuda.gridsize(1)):
        if sizes[len(sizes) - 1]:
            return
        words = row_of(source, row_at(target[1], place))
        for i in range(len(words) + int(empty >= 0)):
            if _slot(keys, target[0][place], words[i] if i < len(words) else empty, sizes) < 0:
                sizes[len(sizes) - 1] = 1


@kernel
def list_kernel(keys: np.ndarray, filled: np.ndarray, cells: Rows, table: np.ndarray, first: float) -> None:
    """List each cell's source word and slot in its target word's row, and give it a first probability."""
    for slot in range(cuda.grid(1), len(keys), cuda.gridsize(1)):
        if keys[slot] != _FREE:
            cell = cuda.atomic.add(filled, keys[slot] >> 32, 1)
            cells[0][cell], cells[1][cell] = keys[slot] & 0xFFFFFFFF, slot
            table[slot, 0], table[slot, 1] = first, 1.0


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
    for place in range(cuda.grid(1), len(target[0]), cuda.gridsize(1)):
        words = row_of(source, row_at(target[1], place))
        slots = scratch[: len(words) + int(empty >= 0), cuda.grid(1)]
        for i in range(len(slots)):
            slots[i] = _slot(keys, target[0][place], words[i] if i < len(words) else empty, sizes)
        part = share(table[:, 0], slots)
        for i in range(len(slots)):
            cuda.atomic.add(table, (np.int64(slots[i]), 1), part)


@kernel
def count_kernel(cells: Rows, table: np.ndarray, totals: np.ndarray) -> None:
    for cell in range(cuda.grid(1), len(cells[0]), cuda.gridsize(1)):
        slot = cells[1][cell]
        table[slot, 0] *= table[slot, 1]
        cuda.atomic.add(totals, cells[0][cell], table[slot, 0])


@kernel
def normalise_kernel(cells: Rows, table: np.ndarray, totals: np.ndarray, probabilities: np.ndarray) -> None:
    for cell in range(cuda.grid(1), len(cells[0]), cuda.gridsize(1)):
        slot = cells[1][cell]
        table[slot, 0] = probabilities[cell] = table[slot, 0] / totals[cells[0][cell]]
        table[slot, 1] = 0.0


def _corpus(source: Ragged, target: Ragged) -> Corpus:
    """One that fits the card stays there. Any other is sent again for each pass."""
    runs = list(batches(4 * (source.lengths + target.lengths) + 16))

    def sent() -> Iterable[tuple[Any, Any]]:
        return ((send_rows(source, *run), send_rows(target, *run)) for run in runs)

    return list(sent()).copy if len(runs) == 1 else sent


def _collect(corpus: Corpus, empty: int, targets: int, guess: int) -> tuple[Any, Any]:
    """The hash table's keys, and how many cells each target word has. It doubles until they fit."""
    most = min(1 << max(room() // _SLOT_BYTES, 1).bit_length() - 1, 1 << 32)
    slots = min(1 << guess.bit_length(), _FIRST_SLOTS, most)
    while slots <= most:
        keys, sizes = full(slots, _FREE, np.int64), full(targets + 1, 0, np.int64)
        for source, target in corpus():
            launch(collect_kernel, threads_for(len(target[0])), source, target, empty, keys, sizes)
        if not sizes[targets]:
            return keys, sizes
        slots *= 2
    raise InputError("Model 1's table does not fit in the GPU's free memory. Choose the device cpu.")


def train_model1(
    source: Ragged, target: Ragged, iterations: int | None, empty_word: int | None
) -> model1.TranslationTable:
    corpus, empty = _corpus(source, target), -1 if empty_word is None else int(empty_word)
    words, longest = int(source.tokens.max(initial=max(empty, 0))) + 1, int(source.lengths.max(initial=0)) + 1
    keys, sizes = _collect(corpus, empty, int(target.tokens.max(initial=-1)) + 1, 8 * len(target.tokens))
    offsets = offsets_of(lengths := sizes.copy_to_host()[:-1])
    size, table = int(offsets[-1]), cuda.device_array((len(keys), 2), np.float64)
    cells = cuda.device_array(size, np.int32), cuda.device_array(size, np.uint32)
    first = 1 / max(int(np.count_nonzero(lengths)), 1)
    launch(list_kernel, threads_for(len(keys)), keys, *send(offsets), cells, table, first)
    latest, probabilities = cuda.device_array(size, np.float64), np.empty(size)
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
