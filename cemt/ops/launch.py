"""How kernels are compiled, and how they share the CPU's cores.

Kernels release the GIL and share a pool of Python threads. Unlike Numba's `parallel=True`, that compiles
quickly, costs nothing on small inputs, and is safe beside torch's threads and after a fork.
Call each kernel with one set of types: every other set is compiled and cached again.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice, pairwise
from typing import Any, TypeVar

import numba
import numpy as np

from cemt.ops.code_cache import QuickCache, ensure_cache

ensure_cache()

inline = numba.njit(inline="always", error_model="numpy")

S = TypeVar("S")
T = TypeVar("T")

THREADS: int = numba.config.NUMBA_NUM_THREADS
_WORTH_A_THREAD = 500_000  # steps, of about a nanosecond each
_RANGES_PER_THREAD = 4
_MAX_PENDING = 4  # items in progress at once, at most, since each holds memory


def kernel(function: Callable[..., Any], reorders_sums: bool = False) -> Any:
    """Compile a function on its first call, or load it from the disk cache. It releases the GIL.

    Without Numba's runtime a kernel cannot allocate, and so counts no references to its arrays. The counting
    is atomic, and costs several times the work of an inner loop that slices. Callers bring the scratch space.

    If it `reorders_sums`, a sum of floats uses vector registers, and its last bits depend on the processor.
    """
    fastmath = {"reassoc"} if reorders_sums else False
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath, _nrt=False)(function)
    compiled._cache = QuickCache(function)
    return compiled


def aligned_empty(size: int, dtype: type) -> np.ndarray:
    """Allocate an array that starts on a cache line. A vector that straddles two is much slower to load."""
    buffer: np.ndarray = np.empty(size + 64, dtype)
    return buffer[-buffer.ctypes.data % 64 // buffer.itemsize :][:size]


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="cemt")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_map(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Map a function over its arguments on the thread pool. The function must not wait for the pool."""
    return list(_pool().map(function, *arguments))


def prefetch_map(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """Yield `function(item)` for each item, in order, while threads already work on the next items.

    It has its own threads, so the function may use the pool. The first item often sets up what the rest need,
    so it runs on the calling thread, where Ctrl-C reaches it.
    """
    # One item waits, so that no thread does. With one thread, nothing overlaps.
    items = iter(items)
    max_pending = min(THREADS + (THREADS > 1), _MAX_PENDING)
    yield from map(function, islice(items, 1))
    with ThreadPoolExecutor(min(THREADS, _MAX_PENDING)) as pool:
        pending: deque[Future[T]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) >= max_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def in_parallel(function: Callable[[int, int], T], cost: np.ndarray) -> list[T]:
    """Split items into ranges of similar cost, and return `function(start, stop)` for each range, in order.

    `cost` estimates the steps that each item takes. Small inputs stay on the calling thread.
    """
    count = min(THREADS * _RANGES_PER_THREAD, len(cost), int(cost.sum()) // _WORTH_A_THREAD)
    if count <= 1 or THREADS == 1:
        return [function(0, len(cost))]
    cumulative_cost = np.cumsum(cost)
    count -= count % THREADS if count > THREADS else 0  # so that all threads end together
    thresholds = np.arange(1, count) * (cumulative_cost[-1] / count)
    first, *others = pairwise(sorted({0, len(cost), *cumulative_cost.searchsorted(thresholds).tolist()}))
    futures = [_pool().submit(function, *bounds) for bounds in others]
    try:
        return [function(*first), *(future.result() for future in futures)]  # Waking a thread takes a while.
    finally:
        for future in futures:
            future.cancel()
