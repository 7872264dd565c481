"""Naive Bayes with absolute discounting (section 3.2 of the paper), as tables of log odds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cemt.features.registry import Columns
from cemt.files.arrays import Arrays
from cemt.ops.hashing import Index
from cemt.ops.launch import kernel

WORD = "word"  # the feature whose values give P(c | w), in place of P(c)


@kernel
def _bin(edges: np.ndarray, values: np.ndarray, codes: np.ndarray) -> None:
    """Count the edges below each value. With so few edges, that is quicker than a search."""
    for edge in edges:
        for i in range(len(values)):
            codes[i] += values[i] > edge


@dataclass(frozen=True, eq=False)
class Coder(Index):
    """Numbers a feature's values. `keys` are the upper edges of bins, or a categorical feature's values.

    The last code is for a value above every edge, or for one that training never saw.
    """

    @classmethod
    def quantiles(cls, values: np.ndarray, bins: int) -> "Coder":
        """Make bins that hold equal shares of the values.

        A feature with no more values than bins has a bin for each.
        """
        edges = np.unique(values)
        if len(edges) > bins:
            edges = np.unique(np.quantile(values, np.arange(1, bins + 1) / bins, method="lower"))
        return cls(edges[:-1])

    def __len__(self) -> int:
        return len(self.keys) + 1

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.keys.dtype == np.int64:
            return self.find(values) % len(self)
        codes = np.zeros(len(values), np.int32)
        _bin(self.keys, np.require(values, requirements=["C", "W"]), codes)
        return codes


def discounted(counts: np.ndarray, discount: float) -> np.ndarray:
    """Turn each row of counts into probabilities. Each seen event gives `discount` to the unseen ones."""
    seen = np.count_nonzero(counts, axis=1, keepdims=True)
    unseen = counts.shape[1] - seen
    shares = np.where(counts > 0, counts - discount * (unseen > 0), discount * seen / np.maximum(unseen, 1))
    return shares / np.maximum(counts.sum(1, keepdims=True), 1)


def log_odds(name: str, counts: np.ndarray, discount: float) -> np.ndarray:
    """Return what each value of a feature adds to the log odds. `counts` is [values, wrong or correct]."""
    if name != WORD:
        wrong, correct = discounted(counts.T, discount)
        return np.log(correct / wrong)
    overall = counts.sum(0)
    wrong, correct = discounted(np.where(counts.any(1, keepdims=True), counts, overall), discount).T
    return np.log(correct / wrong * overall[0] / overall[1])


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """The log odds of being correct are those of the prior, plus a term for each feature's value."""

    prior: float
    coders: Mapping[str, Coder]
    terms: Mapping[str, np.ndarray]

    def __post_init__(self) -> None:
        if any(self.terms[name].shape != (len(coder),) for name, coder in self.coders.items()):
            raise ValueError("the tables do not fit the features")

    @classmethod
    def fit(
        cls, coders: Mapping[str, Coder], parts: Iterable[tuple[Columns, np.ndarray]], discount: float
    ) -> Self:
        """Count each feature's values by class, in one pass over pairs of feature columns and labels."""
        counts = {name: np.zeros((len(coder), 2), np.int64) for name, coder in coders.items()}
        for columns, labels in parts:
            for name, coder in coders.items():
                cells = 2 * coder(columns[name]) + labels
                counts[name] += np.bincount(cells, minlength=2 * len(coder)).reshape(-1, 2)
        wrong, correct = next(iter(counts.values())).sum(0)
        terms = {name: log_odds(name, counts[name], discount) for name in coders}
        return cls(float(np.log(correct / wrong)), coders, terms)

    @property
    def names(self) -> list[str]:
        return list(self.coders)

    def only(self, names: Sequence[str]) -> "NaiveBayes":
        """Return the model of some of the features."""
        return NaiveBayes(self.prior, {n: self.coders[n] for n in names}, {n: self.terms[n] for n in names})

    def __call__(self, columns: Columns, positions: np.ndarray | None = None) -> np.ndarray:
        terms = (self.terms[name].take(coder(columns[name])) for name, coder in self.coders.items())
        return sum(terms, np.array(self.prior))

    def describe(self) -> dict[str, Any]:
        return {}

    def to_arrays(self) -> Arrays:
        arrays = {"prior": np.array([self.prior])}
        for name, coder in self.coders.items():
            arrays |= {f"keys.{name}": coder.keys, f"terms.{name}": self.terms[name]}
        return arrays

    @classmethod
    def restore(cls, names: Sequence[str], description: Mapping[str, Any], arrays: Arrays) -> Self:
        coders = {name: Coder(arrays[f"keys.{name}"]) for name in names}
        return cls(float(arrays["prior"][0]), coders, {name: arrays[f"terms.{name}"] for name in names})
