"""How often a word, a bigram or a phrase was correct in training."""

from dataclasses import dataclass

import numpy as np

from cemt.ops.hashing import Index

_DOUBT = 3.0  # A value starts as if seen in this many sentences at the overall rate.


@dataclass(frozen=True, eq=False)
class Prior(Index):
    """The values of one categorical feature. Counts are in sentences: a list's rows share one."""

    seen: np.ndarray
    surplus: np.ndarray  # how many more were correct than at the overall rate

    def __post_init__(self) -> None:
        if self.keys.dtype != np.int64 or not self.keys.shape == self.seen.shape == self.surplus.shape:
            raise ValueError("the counts do not fit their values")

    def __call__(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self.find(values)
        seen, surplus = (np.append(own, np.float32(0)).take(found) for own in (self.seen, self.surplus))
        return prior_inputs(seen, surplus)


def prior_inputs(seen: np.ndarray, surplus: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a network gets: how far the value's rate is above the overall one, and how well that is known."""
    return surplus / (seen + _DOUBT), np.log1p(seen)


def input_names(feature: str) -> tuple[str, str]:
    return feature, f"{feature}:seen"
