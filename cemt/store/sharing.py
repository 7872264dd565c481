"""How jobs that use one store divide the work: one that finds an item taken does a later one first."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from filelock import FileLock, Timeout

from cemt.ops.launch import prefetch_map
from cemt.store.entries import Store, digest

S = TypeVar("S")
T = TypeVar("T")

_waits = ContextVar("waits", default=True)


@contextmanager
def claim(store: Store, work: object, keys: Iterable[str]) -> Iterator[None]:
    """Lock the `work` that makes the entries of these keys, unless they all exist.

    Inside `shared`, work that another job has locked raises Timeout. Elsewhere it is waited for.
    """
    if all(store.path(key).exists() for key in keys):
        yield
        return
    with FileLock(f"{store.path(digest(work, 'claim'))}.lock", blocking=_waits.get()):
        yield


def shared(function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
    """Yield `function(item)` for each item, in order, for a function that leaves its results in the store.

    While another job has claimed an item's work, this one fills the store for later items.
    """
    ahead = iter(range(len(items)))  # All threads draw from it.

    def unless_taken(n: int) -> T:
        token = _waits.set(False)
        try:
            return function(items[n])
        finally:
            _waits.reset(token)

    def result(n: int) -> T:
        while True:
            with suppress(Timeout):
                return unless_taken(n)
            if (later := next((index for index in ahead if index > n), None)) is None:
                return function(items[n])
            with suppress(Timeout):
                unless_taken(later)

    return prefetch_map(result, range(len(items)))
