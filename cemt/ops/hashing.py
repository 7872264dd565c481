"""Open-addressing hash tables over int64 keys: numbering distinct keys, and finding them again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.ops.launch import in_parallel, inline, kernel
from cemt.ops.ragged import Ragged, offsets_of

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_MIN_SLOTS = 1024


def pair(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pack two int32 ids into one int64 key, which is negative if either id is."""
    return high.astype(np.int64) << 32 | low


def unpair(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split keys into the two ids that `pair` packed."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@inline
def probe(slots: np.ndarray, keys: np.ndarray, key: int) -> int:
    """Return the slot that holds the key's index into `keys`, or the free slot where it would go.

    A free slot holds -1. The number of slots must be a power of two, and one must be free.
    """
    mask = len(slots) - 1
    slot = np.int64(np.uint64(key) * GOLDEN >> np.uint64(32)) & mask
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


@kernel
def _find(slots: np.ndarray, keys: np.ndarray, queries: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(queries)):
        out[i] = slots[probe(slots, keys, queries[i])]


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
        indices = np.empty(len(queries), np.int32)
        _find(self.slots, self.keys, queries, indices)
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
