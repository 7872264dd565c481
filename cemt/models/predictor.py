"""From the features of one level to calibrated probabilities, or to scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemt.features import Feature
from cemt.features.registry import Columns
from cemt.files import Arrays
from cemt.models.calibration import Calibration, logits_of, rounded, sigmoid
from cemt.models.pooling import POOLED
from cemt.models.scorers import SCORERS, Scorer

_CEILING = 0.05  # the most that `p_correct` can be with a critical finding


@dataclass(frozen=True, eq=False)
class Predictor:
    features: Sequence[Feature]
    scorer: Scorer
    calibration: Calibration | None  # Without one, the output is a score and no probability.
    lower_is_better: bool = False
    accept_above: float = 0.5  # the confidence with the fewest errors on validation data
    ok_above: float = 0.5  # that with the best MCC there
    as_trained: Calibration | None = None  # if it was recalibrated: what the sentence model still pools
    worst: float | None = None  # the lowest confidence on validation data

    @property
    def output(self) -> str:
        return "p_correct" if self.calibration else "score"

    @property
    def pooled(self) -> list[str]:
        """Its inputs that come from the word model."""
        return [name for name in self.scorer.names if name in POOLED]

    def __call__(self, columns: Columns) -> np.ndarray:
        return self.finish(self.scorer(columns))

    def finish(self, raw: np.ndarray) -> np.ndarray:
        return self.calibration(raw) if self.calibration else raw.astype(np.float64)

    def lowered(self, outputs: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Each probability cut to a share of itself, or each score to that share of its lead over `worst`.

        A probability is cut as it was before any recalibration, which therefore keeps the order.
        """
        outputs, rows = outputs.copy(), np.flatnonzero(shares < 1)
        if self.calibration:
            change = self.calibration.after(self.as_trained or self.calibration)
            trained = sigmoid((logits_of(outputs[rows]) - change.intercept) / change.slope)
            outputs[rows] = change(logits_of(trained * shares[rows]))
        elif self.worst is not None:
            confidence = self.confidence(outputs[rows])
            lost = np.maximum(confidence - self.worst, 0) * (1 - shares[rows])
            outputs[rows] = self.confidence(confidence - lost)
        return outputs

    def capped(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """With the rows of a mask under `_CEILING`, in the order that they had. Scores fall to `worst`."""
        if not rows.any():
            return outputs
        if not self.calibration:
            return self.lowered(outputs, ~rows * 1.0)
        outputs = outputs.copy()
        outputs[rows] = rounded(1 / (1 / outputs[rows] + 1 / _CEILING))
        return outputs

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """Outputs turned so that higher is better."""
        return -outputs if self.lower_is_better else outputs

    def describe(self) -> dict[str, Any]:
        """All but the scorer's arrays."""
        return {
            "features": [feature.name for feature in self.features],
            "scorer": next(name for name, kind in SCORERS.items() if isinstance(self.scorer, kind)),
            "inputs": list(self.scorer.names),
            "calibration": self.calibration,
            "lower_is_better": self.lower_is_better,
            "accept_above": self.accept_above,
            "ok_above": self.ok_above,
            "as_trained": self.as_trained,
            "worst": self.worst,
        }

    @classmethod
    def restore(cls, saved: Mapping[str, Any], arrays: Arrays, known: Mapping[str, Feature]) -> "Predictor":
        return cls(
            [known[name] for name in saved["features"]],
            SCORERS[saved["scorer"]].from_arrays(saved["inputs"], arrays),
            saved["calibration"] and Calibration(**saved["calibration"]),
            saved["lower_is_better"],
            float(saved["accept_above"]),
            float(saved["ok_above"]),
            saved["as_trained"] and Calibration(**saved["as_trained"]),
            saved.get("worst"),
        )
