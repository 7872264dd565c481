"""Words and their ids."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from inspect import ismethod
from itertools import count, repeat
from threading import RLock
from typing import TypeVar
from weakref import WeakMethod

import numpy as np
import pyarrow as pa

T = TypeVar("T")


class Vocabulary:
    """Numbers words from 0, in the order that they are added."""

    def __init__(self, words: Iterable[str] = ()) -> None:
        words = list(words)
        self._ids = dict(zip(words, count()))
        if len(self._ids) < len(words):
            self._ids = dict(zip(self._ids, count()))

    @classmethod
    def from_arrow(cls, words: pa.Array) -> "Vocabulary":
        """The vocabulary of an array of words, in the order of their ids."""
        return cls(words.to_pylist())

    def to_arrow(self) -> pa.Array:
        """The words in the order of their ids."""
        return pa.array(list(self), pa.string())

    def __getstate__(self) -> dict[str, object]:
        return {"_ids": self._ids}  # without what is `cached`

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def add(self, words: Iterable[str]) -> np.ndarray:
        """The words' ids, which are made for those that are new."""
        next_ids = iter(self._ids.__len__, None)
        return np.fromiter(map(self._ids.setdefault, words, next_ids), np.int32)

    def lookup(self, words: Iterable[str]) -> np.ndarray:
        """The words' ids, and -1 for those that are unknown."""
        return np.fromiter(map(self._ids.get, words, repeat(-1)), np.int32)

    def cached(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return `function(self, *arguments)`, computed once until words are added. Do not change the result.

        The parts of a batch share its vocabulary, and so this work, even on different threads.
        """
        lock, results = vars(self).setdefault("_cache", (RLock(), {}))
        with lock:
            # A method's object, such as a language model, is not kept alive.
            key = WeakMethod(function) if ismethod(function) else function, arguments, len(self)
            if key not in results:
                results[key] = function(self, *arguments)
            return results[key]
