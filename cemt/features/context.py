"""What a feature is computed from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any, TypeVar

from cemt.corpus import Batch
from cemt.features.inputs import Inputs
from cemt.files.arrays import Arrays
from cemt.ops import Ragged
from cemt.resources import Resources

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Context:
    batch: Batch
    resources: Resources
    inputs: Inputs  # those of the training data: what a batch has beyond them goes unused
    device: str = "cpu"
    # Makes the arrays of a key, or finds them in a store.
    keep: Callable[[Sequence[object], Callable[[], Arrays]], Arrays] = field(default=lambda key, make: make())
    done: dict[Callable[..., Any], Any] = field(default_factory=dict)

    @property
    def source(self) -> Ragged:
        return present(self.batch.source)


def present(value: T | None) -> T:
    """An input that the family has declared among its needs."""
    assert value is not None, "a feature uses an input that it does not declare"
    return value


# Marks work on one word, which is done once for the common words of all batches.
remembered = lru_cache(1 << 16)


def shared(function: Callable[[Context], T]) -> Callable[[Context], T]:
    """Mark work that several families use, so that it is done once for each batch."""

    @wraps(function)
    def once(context: Context) -> T:
        if function not in context.done:
            context.done[function] = function(context)
        return context.done[function]

    return once
