"""Scorers: fitted models that turn named feature columns into one raw score a row.

Calibration, heads and rankers wrap any scorer through the `Scorer` protocol. A saved model names its
scorers by their keys in `SCORERS`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np

from cemt.features.registry import Columns
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.models.mlp import MLP
from cemt.models.naive_bayes import NaiveBayes
from cemt.models.priors import Prior, input_names
from cemt.models.projection import Projection
from cemt.models.scaler import Scaler
from cemt.models.torch_network import TorchNetwork
from cemt.ops.launch import in_parallel

_BLOCK = 1 << 15  # rows
_TORCH_WEIGHTS = ":network"  # No feature has this name, so it cannot be taken for a prior's.


class Scorer(Protocol):
    """What every fitted model offers."""

    @property
    def names(self) -> Sequence[str]:
        """The names of its inputs."""

    def __call__(self, columns: Columns, positions: np.ndarray | None = None) -> np.ndarray:
        """Return a raw score for each row.

        `positions` has each row's position in its sentence. Without it, each row is a sentence.
        """

    def describe(self) -> dict[str, Any]:
        """Return what must be saved beside its names and arrays, as plain data."""

    def to_arrays(self) -> Arrays:
        """Return its parameters."""

    @classmethod
    def restore(cls, names: Sequence[str], description: Mapping[str, Any], arrays: Arrays) -> Self:
        """Build the scorer that `describe` and `to_arrays` gave."""


@dataclass(frozen=True, eq=False)
class NetworkScorer:
    """A network, with the steps that turn features into its inputs."""

    names: Sequence[str]
    priors: Mapping[str, Prior | Projection]  # turn identities, bags and vectors into numbers, by feature
    scaler: Scaler
    network: MLP | TorchNetwork

    def __post_init__(self) -> None:
        sizes = {self.scaler.mean.shape, self.scaler.deviation.shape}
        if isinstance(self.network, MLP):
            sizes.add(self.network.weight.shape[1:])
        if sizes != {(len(self.names),)}:
            raise ValueError("the weights do not fit the features")

    def inputs(self, columns: Columns) -> np.ndarray:
        """Return the network's standardised inputs, as [inputs, rows]."""
        columns = dict(columns)
        for name, prior in self.priors.items():
            columns.update(zip(input_names(name), prior(columns[name]), strict=True))
        return self.scaler([columns[name] for name in self.names])

    def __call__(self, columns: Columns, positions: np.ndarray | None = None) -> np.ndarray:
        if isinstance(self.network, TorchNetwork):
            return self.network(self.inputs(columns), positions)
        # An MLP judges each row alone, so threads take blocks of rows whose inputs stay in the CPU's cache.
        logits = np.empty(len(next(iter(columns.values()))), np.float32)

        def score_blocks(first: int, last: int) -> None:
            for start in range(first * _BLOCK, last * _BLOCK, _BLOCK):
                block = {name: values[start : start + _BLOCK] for name, values in columns.items()}
                logits[start : start + _BLOCK] = self.network(self.inputs(block))

        in_parallel(score_blocks, np.full(-(-len(logits) // _BLOCK), _BLOCK * len(self.names)))
        return logits

    def describe(self) -> dict[str, Any]:
        return {"network": self.network.describe()} if isinstance(self.network, TorchNetwork) else {}

    def to_arrays(self) -> Arrays:
        parts = {
            name: {field.name: getattr(prior, field.name) for field in fields(prior)}
            for name, prior in self.priors.items()
        }
        if isinstance(self.network, TorchNetwork):
            return vars(self.scaler) | prefixed(parts | {_TORCH_WEIGHTS: self.network.to_arrays()})
        return vars(self.scaler) | vars(self.network) | prefixed(parts)

    @classmethod
    def restore(cls, names: Sequence[str], description: Mapping[str, Any], arrays: Arrays) -> Self:
        prior_arrays = {
            part: unprefixed(arrays, part)
            for part in dict.fromkeys(key.rpartition(".")[0] for key in arrays)
            if part and part.partition(".")[0] != _TORCH_WEIGHTS
        }
        priors = {
            name: (Prior if "keys" in saved else Projection)(**saved) for name, saved in prior_arrays.items()
        }
        network = (
            TorchNetwork.restore(description["network"], len(names), unprefixed(arrays, _TORCH_WEIGHTS))
            if "network" in description
            else MLP(arrays["weight"], arrays["bias"], arrays["output"])
        )
        return cls(names, priors, Scaler(arrays["mean"], arrays["deviation"]), network)


@dataclass(frozen=True, eq=False)
class SingleFeature:
    """One feature as the score, shifted and scaled so that higher is better."""

    names: Sequence[str]
    factor: float
    origin: float

    def __call__(self, columns: Columns, positions: np.ndarray | None = None) -> np.ndarray:
        return self.factor * (columns[self.names[0]] - self.origin)

    def describe(self) -> dict[str, Any]:
        return {}

    def to_arrays(self) -> Arrays:
        return {"scale": np.array([self.factor, self.origin])}

    @classmethod
    def restore(cls, names: Sequence[str], description: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls(names, *arrays["scale"].tolist())


SCORERS: dict[str, type[Scorer]] = {
    "perceptron": NetworkScorer,
    "naive_bayes": NaiveBayes,
    "direct": SingleFeature,
}
