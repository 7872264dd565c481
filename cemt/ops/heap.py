"""A binary heap for kernels, greatest key first. The caller keeps its size."""

import numpy as np

from cemt.ops.launch import inline

Heap = tuple[np.ndarray, np.ndarray]  # keys, and the item of each


def new_heap(capacity: int) -> Heap:
    """Allocate an empty heap that can hold this many items."""
    return np.empty(capacity), np.empty(capacity, np.int32)


@inline
def push(heap: Heap, size: int, key: float, item: int) -> int:
    """Add an item, and return the new size."""
    keys, items = heap
    index = size
    while index > 0:
        parent = (index - 1) >> 1
        if keys[parent] >= key:
            break
        keys[index] = keys[parent]
        items[index] = items[parent]
        index = parent
    keys[index], items[index] = key, item
    return size + 1


@inline
def replace_top(heap: Heap, size: int, key: float, item: int) -> None:
    """Replace the item that has the greatest key, and restore the heap's order."""
    keys, items = heap
    index = 0
    while 2 * index + 1 < size:
        child = 2 * index + 1
        child += child + 1 < size and keys[child + 1] > keys[child]
        if keys[child] <= key:
            break
        keys[index] = keys[child]
        items[index] = items[child]
        index = child
    keys[index], items[index] = key, item


@inline
def drop_top(heap: Heap, size: int) -> int:
    """Remove the item that has the greatest key, and return the new size."""
    replace_top(heap, size - 1, heap[0][size - 1], heap[1][size - 1])
    return size - 1
