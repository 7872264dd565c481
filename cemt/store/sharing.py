"""How jobs that share a store share the work. One that finds a stretch taken makes a later one meanwhile."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from filelock import FileLock, Timeout

from cemt.ops.launch import in_turn
from cemt.store.entries import Store, digest

S = TypeVar("S")
T = TypeVar("T")

_waits = ContextVar("waits", default=True)


@contextmanager
def claim(store: Store, work: object, keys: Iterable[str]) -> Iterator[None]:
    """Be the only job at the work that makes these entries, unless they are all there.

    Under `shared`, work that is taken raises Timeout. What the work needs in its turn is waited for.
    """
    if all(store.path(key).exists() for key in keys):
        yield
        return
    with FileLock(f"{store.path(digest(work, 'claim'))}.lock", blocking=_waits.get()):
        yield


def shared(function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
    """As `in_turn`, for a function that keeps its work in the store."""
    ahead = iter(range(len(items)))  # All threads draw from it.

    def unless_taken(n: int) -> T:
        before = _waits.set(False)
        try:
            return function(items[n])
        finally:
            _waits.reset(before)

    def result(n: int) -> T:
        while True:
            with suppress(Timeout):
                return unless_taken(n)
            if (later := next((own for own in ahead if own > n), None)) is None:
                return function(items[n])
            with suppress(Timeout):
                unless_taken(later)

    return in_turn(result, range(len(items)))
