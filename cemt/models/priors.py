"""Turning a categorical feature, such as the word itself, into how often each value was correct."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.ops.hashing import Index

_PSEUDO_COUNT = 3.0  # A value starts as if seen in this many sentences at the overall rate.


@dataclass(frozen=True, eq=False)
class Prior(Index):
    """The training counts of one categorical feature. The rows of one N-best list count as one sentence."""

    seen: np.ndarray
    surplus: np.ndarray  # how many more were correct than at the overall rate; for sentences, summed z-scores

    def __post_init__(self) -> None:
        if self.keys.dtype != np.int64 or not self.keys.shape == self.seen.shape == self.surplus.shape:
            raise ValueError("the counts do not fit their values")

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the two inputs that `prior_inputs` describes, for each row."""
        return _of_bags(values, *self._inputs.take(self.indices(values), axis=1))

    @cached_property
    def _inputs(self) -> np.ndarray:
        """The two inputs of each value, as [2, values + 1]. Those of an unknown value come last."""
        return np.stack(
            _of_counts(*(np.append(counts, np.float32(0)) for counts in (self.seen, self.surplus))),
            dtype=np.float32,
        )

    def indices(self, values: np.ndarray) -> np.ndarray:
        """Return each value's index among the keys, or -1. `values` may be a matrix of bags."""
        return self.find(values.ravel().astype(np.int64, copy=False)).reshape(values.shape)


def prior_inputs(values: np.ndarray, seen: np.ndarray, surplus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what a network gets: by how much a value beat the overall rate, and how often it was seen."""
    return _of_bags(values, *_of_counts(seen, surplus))


def _of_counts(seen: np.ndarray, surplus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return surplus / (seen + _PSEUDO_COUNT), np.log1p(seen)


def _of_bags(values: np.ndarray, better: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Average the inputs over each bag's values. A bag's padding was never counted, and adds nothing."""
    if values.ndim == 1:
        return better, known
    sizes = np.maximum(np.count_nonzero(values, axis=1), 1).astype(np.float32)
    return better.sum(1) / sizes, known.sum(1) / sizes


def input_names(feature: str) -> tuple[str, str]:
    """Return the names of the two inputs that stand for a feature that is no number."""
    return feature, f"{feature}:seen"
