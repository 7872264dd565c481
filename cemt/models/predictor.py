"""From the features of one level to calibrated probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.features import Feature
from cemt.models.calibration import Calibration
from cemt.models.network import Network, Scaler


@dataclass(frozen=True, eq=False)
class Predictor:
    features: Sequence[Feature]
    scaler: Scaler
    network: Network
    calibration: Calibration

    def __post_init__(self) -> None:
        count, units = len(self.features), len(self.network.bias)
        shapes = [array.shape for array in self.tensors().values()]
        if shapes != [(count,), (count,), (units, count), (units,), (units - 1,)]:
            raise ValueError("the weights do not fit the features")

    def standardise(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        return self.scaler([columns[feature.name] for feature in self.features])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """P(correct) for each row of standardised inputs."""
        return self.calibration(self.network(inputs))

    def tensors(self) -> dict[str, np.ndarray]:
        return vars(self.scaler) | vars(self.network)

    @classmethod
    def from_tensors(
        cls, features: Sequence[Feature], tensors: Mapping[str, np.ndarray], calibration: Calibration
    ) -> "Predictor":
        scaler = Scaler(tensors["mean"], tensors["deviation"])
        return cls(
            features, scaler, Network(tensors["weight"], tensors["bias"], tensors["output"]), calibration
        )
