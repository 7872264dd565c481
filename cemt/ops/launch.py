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
from itertools import islice
from typing import Any, Generic, TypeVar

import numba
import numpy as np

from cemt.ops.code_cache import ensure_cache

ensure_cache()

# Without Numba's runtime a kernel cannot allocate, and so counts no references to its arrays. The counting
# is atomic, and costs several times the work of an inner loop that slices. Callers bring the scratch space.
kernel = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
inline = numba.njit(inline="always", error_model="numpy")

S = TypeVar("S")
T = TypeVar("T")

THREADS: int = numba.config.NUMBA_NUM_THREADS
_WORTH_A_THREAD = 500_000  # steps, of about a nanosecond each
_PARTS_PER_THREAD = 4
_AHEAD = 4  # items at once, at most: each holds its memory


class lazy(Generic[T]):
    """A cached property of one batch. Python 3.11's has one lock for all instances, which stalls threads."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.function.__name__] = self.function(instance)
        return value


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, thread_name_prefix="cemt")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_threads(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """`map` on the pool. The function must not wait for the pool itself."""
    return list(_pool().map(function, *arguments))


def in_turn(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """A lazy `map` that works on the next items while this one is used.

    Results come in order. It has threads of its own, so the function may use the pool.
    The first item often sets up what the rest need, so it stays on this thread, where Ctrl-C reaches it.
    """
    # One item waits, so that no thread does. With one thread, nothing overlaps.
    items, ahead = iter(items), min(THREADS + (THREADS > 1), _AHEAD)
    yield from map(function, islice(items, 1))
    with ThreadPoolExecutor(min(THREADS, _AHEAD)) as pool:
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) >= ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def in_parallel(part: Callable[[int, int], T], cost: np.ndarray) -> list[T]:
    """Call `part(start, stop)` on runs of items that cover them all, given the steps that each item takes."""
    threads = min(THREADS, len(cost), int(cost.sum()) // _WORTH_A_THREAD) if len(cost) > 1 else 1
    if threads <= 1:
        return [part(0, len(cost))]
    done = np.cumsum(cost)
    shares = np.linspace(0, done[-1], threads * _PARTS_PER_THREAD, endpoint=False)[1:]
    cuts = sorted({0, len(cost), *np.searchsorted(done, shares).tolist()})
    return in_threads(part, cuts, cuts[1:])
