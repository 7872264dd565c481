"""How often a word, a bigram or a phrase was correct in training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.ops.hashing import Index, probe
from cemt.ops.launch import kernel

_DOUBT = 3.0  # A value starts as if seen in this many sentences at the overall rate.


@kernel
def _look_up(
    slots: np.ndarray, keys: np.ndarray, inputs: np.ndarray, wanted: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(wanted)):
        row = np.uint32(slots[np.uint64(probe(slots, keys, wanted[i]))] + 1)
        out[0, i], out[1, i] = inputs[row, 0], inputs[row, 1]


@dataclass(frozen=True, eq=False)
class Prior(Index):
    """The values of one categorical feature. Counts are in sentences: a list's rows share one."""

    seen: np.ndarray
    surplus: np.ndarray  # how many more were correct than at the overall rate; for sentences, summed z-scores

    def __post_init__(self) -> None:
        if self.keys.dtype != np.int64 or not self.keys.shape == self.seen.shape == self.surplus.shape:
            raise ValueError("the counts do not fit their values")

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wanted, out = values.ravel().astype(np.int64, copy=False), np.empty((2, values.size), np.float32)
        _look_up(self.slots, self.keys, self._inputs, wanted, out)
        return _of_bags(values, *out.reshape(2, *values.shape))

    @cached_property
    def _inputs(self) -> np.ndarray:
        """[1 + values, 2]. An unknown value comes first."""
        return np.column_stack(
            _of_counts(*(np.append(np.float32(0), own) for own in (self.seen, self.surplus)))
        )

    def places(self, values: np.ndarray) -> np.ndarray:
        """As `find`, for bags too."""
        return self.find(values.ravel().astype(np.int64, copy=False)).reshape(values.shape)


def prior_inputs(values: np.ndarray, seen: np.ndarray, surplus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a network gets: how far the value did better than all, and how well that is known."""
    return _of_bags(values, *_of_counts(seen, surplus))


def _of_counts(seen: np.ndarray, surplus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return surplus / (seen + _DOUBT), np.log1p(seen)


def _of_bags(values: np.ndarray, better: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A bag gets the mean over its values. Its filling was never counted, and adds nothing."""
    if values.ndim == 1:
        return better, known
    sizes = np.maximum(np.count_nonzero(values, axis=1), 1).astype(np.float32)
    return better.sum(1) / sizes, known.sum(1) / sizes


def input_names(feature: str) -> tuple[str, str]:
    return feature, f"{feature}:seen"
