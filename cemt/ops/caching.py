"""Decorators that compute a result once for an object, and keep it for as long as that object lives."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Generic, TypeVar

S = TypeVar("S")
T = TypeVar("T")


class cached_attribute(Generic[T]):
    """A `functools.cached_property` without a lock.

    That of Python 3.11 has one lock for all instances, which stalls threads that work on different batches.
    """

    def __init__(self, function: Callable[[Any], T]) -> None:
        self.function = function

    def __get__(self, instance: object, owner: type) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.function.__name__] = self.function(instance)
        return value


def cached_on_argument(function: Callable[[S], T]) -> Callable[[S], T]:
    """Cache the result of a function of one object in that object.

    Several checks, or several feature families, can then call it on one batch and share the work.
    """

    @wraps(function)
    def cached(argument: S) -> T:
        results = vars(argument).setdefault("_cached_results", {})
        if function not in results:
            results[function] = function(argument)
        return results[function]

    return cached
