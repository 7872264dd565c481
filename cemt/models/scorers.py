"""From named columns to one raw score a row. Each kind is saved as its arrays and its input names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from cemt.features.registry import Columns
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.models.bayes import Bayes
from cemt.models.network import Network, Scaler
from cemt.models.priors import Prior, input_names
from cemt.models.projection import Projection
from cemt.ops.launch import in_parallel

_BLOCK = 1 << 15  # rows


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A network with the scales of its inputs, and what stands for its features that are no numbers."""

    names: Sequence[str]
    priors: Mapping[str, Prior | Projection]
    scaler: Scaler
    network: Network

    def __post_init__(self) -> None:
        count, units = len(self.names), len(self.network.bias)
        shapes = [array.shape for array in (vars(self.scaler) | vars(self.network)).values()]
        if shapes != [(count,), (count,), (units, count), (units,), (units - 1,)]:
            raise ValueError("the weights do not fit the features")

    def inputs(self, columns: Columns) -> np.ndarray:
        """Standardised, [inputs, rows]."""
        columns = dict(columns)
        for name, prior in self.priors.items():
            columns.update(zip(input_names(name), prior(columns[name]), strict=True))
        return self.scaler([columns[name] for name in self.names])

    def __call__(self, columns: Columns) -> np.ndarray:
        """A block of rows at a time, whose inputs stay in the cache."""
        logits = np.empty(len(next(iter(columns.values()))), np.float32)

        def part(start: int, stop: int) -> None:
            for low in range(start * _BLOCK, stop * _BLOCK, _BLOCK):
                block = {name: values[low : low + _BLOCK] for name, values in columns.items()}
                logits[low : low + _BLOCK] = self.network(self.inputs(block))

        in_parallel(part, np.full(-(-len(logits) // _BLOCK), _BLOCK * len(self.names)))
        return logits

    def to_arrays(self) -> Arrays:
        priors = {
            name: {field.name: getattr(own, field.name) for field in fields(own)}
            for name, own in self.priors.items()
        }
        return vars(self.scaler) | vars(self.network) | prefixed(priors)

    @classmethod
    def from_arrays(cls, names: Sequence[str], arrays: Arrays) -> "Perceptron":
        parts = {
            name: unprefixed(arrays, name)
            for name in dict.fromkeys(key.rpartition(".")[0] for key in arrays if "." in key)
        }
        return cls(
            names,
            {name: (Prior if "keys" in own else Projection)(**own) for name, own in parts.items()},
            Scaler(arrays["mean"], arrays["deviation"]),
            Network(arrays["weight"], arrays["bias"], arrays["output"]),
        )


@dataclass(frozen=True, eq=False)
class Direct:
    """One feature, turned so that higher is better."""

    names: Sequence[str]
    factor: float
    origin: float

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.factor * (columns[self.names[0]] - self.origin)

    def to_arrays(self) -> Arrays:
        return {"scale": np.array([self.factor, self.origin])}

    @classmethod
    def from_arrays(cls, names: Sequence[str], arrays: Arrays) -> "Direct":
        return cls(names, *arrays["scale"].tolist())


Scorer = Perceptron | Bayes | Direct
SCORERS: dict[str, type[Scorer]] = {"perceptron": Perceptron, "naive_bayes": Bayes, "direct": Direct}
