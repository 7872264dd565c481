"""Open-addressing hash tables over int64 keys: numbering distinct keys, and finding them again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, offsets_of

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_MIN_SLOTS = 1024
_QUERIES_AT_ONCE = 2048


def pair(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pack two int32 ids into one int64 key, which is negative if either id is."""
    return high.astype(np.int64) << 32 | low


def unpair(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split keys into the two ids that `pair` packed."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@inline
def _first_slot(key: int) -> np.int64:
    """Return where the search for a key starts, before it is cut to the table's size."""
    return np.int64(np.uint64(key) * GOLDEN >> np.uint64(32))


@inline
def probe(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """Return the slot that holds the key's index into `keys`, or the free slot where it would go.

    A free slot holds -1. The number of slots must be a power of two, and one must be free.
    """
    mask = len(slots) - 1
    slot = _first_slot(key) & mask
    while slots[np.uint64(slot)] >= 0 and keys[np.uint32(slots[np.uint64(slot)])] != key:
        slot = (slot + 1) & mask
    return int(slot)


def _slot_count(keys: int) -> int:
    """Return a number of slots, a power of two, that this many keys fill to less than half."""
    return max(_MIN_SLOTS, 2 << keys.bit_length())


def empty_slots(keys: int) -> np.ndarray:
    """Allocate the slots of an empty table for this many keys."""
    return np.full(_slot_count(keys), -1, np.int32)


@kernel
def _fill(slots: np.ndarray, keys: np.ndarray) -> None:
    for slot in range(len(slots)):
        slots[slot] = -1
    for index in range(len(keys)):
        slots[probe(slots, keys, keys[index])] = index


@inline
def find_all(
    slots: np.ndarray, keys: np.ndarray, queries: np.ndarray, out: np.ndarray, pending: np.ndarray
) -> None:
    """Write each query's index into `keys`, or -1. `pending` is scratch space, and `keys` is not empty.

    Each round tries one more slot for the queries that are still open. No branch depends on what is read, so
    the processor fetches many slots at once, where `probe` waits for each.
    """
    mask = len(slots) - 1
    count, step = len(queries), 0
    for j in range(count):
        pending[j] = j
    while count:
        for j in range(count):
            i = np.uint32(pending[j])
            out[i] = slots[np.uint64(_first_slot(queries[i]) + step & mask)]
        still_open = 0
        for j in range(count):
            i = pending[np.uint64(still_open)] = np.uint32(pending[j])
            still_open += (out[i] >= 0) & (keys[np.uint32(max(out[i], 0))] != queries[i])
        count, step = still_open, step + 1


@kernel
def _find(
    slots: np.ndarray, keys: np.ndarray, queries: np.ndarray, out: np.ndarray, pending: np.ndarray
) -> None:
    for start in range(0, len(queries), len(pending)):
        find_all(slots, keys, queries[start : start + len(pending)], out[start:], pending)


@dataclass(frozen=True, eq=False)
class Index:
    """Distinct keys, with constant-time look-up of their indices."""

    keys: np.ndarray

    @cached_property
    def slots(self) -> np.ndarray:
        """The hash table, built on first use."""
        slots = np.empty(_slot_count(len(self.keys)), np.int32)
        _fill(slots, self.keys)
        return slots

    def find(self, queries: np.ndarray) -> np.ndarray:
        """Return the index of each queried key, or -1 if it is absent."""
        indices = np.full(len(queries), -1, np.int32)
        if len(self.keys):
            _find(self.slots, self.keys, queries, indices, np.empty(_QUERIES_AT_ONCE, np.int32))
        return indices


@kernel
def _number(
    keys: np.ndarray,
    groups: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    first: np.ndarray,
    seen: np.ndarray,
    all_slots: np.ndarray,
) -> int:
    """Number each group's distinct keys, and return how many there are in all groups together.

    Each group starts with a small table, which stays in the cache, and grows it when it is half full.
    """
    total = 0
    for group in range(len(counts)):
        i = groups[group]
        stop = groups[group + 1]
        count = 0
        size = _MIN_SLOTS
        while i < stop:
            slots = all_slots[:size]
            _fill(slots, seen[:count])
            while i < stop and 2 * count < len(slots):
                key = keys[np.uint64(i)]
                slot = np.uint64(probe(slots, seen, key))
                if slots[slot] < 0:
                    slots[slot], seen[count], first[total + count] = count, key, i
                    count += 1
                ids[np.uint64(i)] = slots[slot]
                i += 1
            size *= 4
        counts[group] = count
        total += count
    return total


def number(keys: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, Ragged]:
    """Number the distinct keys of each group, such as the words of each N-best list, as they appear.

    Groups are offsets into the keys. Return each key's number within its group, and for each group the index
    into `keys` of each number's first occurrence.
    """
    keys = keys.astype(np.int64, copy=False)
    sizes = groups[1:] - groups[:-1]
    ids = np.empty(len(keys), np.int32)
    counts = np.empty_like(sizes)
    largest = int(sizes.max(initial=0))

    def part(start: int, stop: int) -> np.ndarray:
        first = np.empty(groups[stop] - groups[start], np.int64)
        scratch = np.empty(largest, np.int64), np.empty(_slot_count(largest), np.int32)
        return first[: _number(keys, groups[start : stop + 1], ids, counts[start:stop], first, *scratch)]

    first = np.concatenate(in_parallel(part, 2 * sizes))
    return ids, Ragged(first, offsets_of(counts))


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys as they appear. Return each key's number, and each number's first index."""
    ids, first = number(keys, offsets_of([len(keys)]))
    return ids, first.tokens


def sums_of(keys: np.ndarray, queries: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """Return how often each query is among the keys, or the sum of its `values`. An absent one has 0."""
    ids, first = distinct(keys)
    return np.append(np.bincount(ids, values), 0)[Index(keys[first]).find(queries)]
