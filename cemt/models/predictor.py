"""From the features of one level to calibrated probabilities, or to scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cemt.features import Feature
from cemt.features.registry import Columns
from cemt.files.arrays import Arrays
from cemt.models.calibration import Calibration, logits_of, rounded, sigmoid
from cemt.models.pooling import POOLED
from cemt.models.scorers import SCORERS, Scorer

_CEILING = 0.05  # the most that `p_correct` can be with a critical finding
# These four were chosen on validation sentences.
_PULL = 0.35  # how far a detector's doubt may pull an output down, as a share of `modest` less `worst`
_MODEST = 0.35  # the share of validation rows below `modest`
_LOW = 0.1  # for a score, the share of them below `worst`
_WORST = 0.15  # for a probability, `worst` over `modest`. It is not 0: a new domain can mislead a detector.


@dataclass(frozen=True, eq=False)
class Predictor:
    """A scorer with its features, its calibration and its thresholds.

    An output is a probability, or without a calibration a score. A *confidence* is an output whose sign is
    turned, if need be, so that higher is better.
    """

    features: Sequence[Feature]
    scorer: Scorer
    calibration: Calibration | None  # Without one, the output is a score and no probability.
    lower_is_better: bool = False
    accept_above: float = 0.5  # the confidence with the fewest errors on validation data
    ok_above: float = 0.5  # that with the best MCC there
    as_trained: Calibration | None = None  # if it was recalibrated: what the sentence model still pools
    modest: float | None = None  # a confidence that most validation rows pass
    worst: float | None = None  # the confidence of a row that is surely broken

    @property
    def output(self) -> str:
        """The name of its output in records and tables."""
        return "p_correct" if self.calibration else "score"

    @property
    def pooled(self) -> list[str]:
        """Its inputs that come from the word model."""
        return [name for name in self.scorer.names if name in POOLED]

    def __call__(self, columns: Columns, positions: np.ndarray | None = None) -> np.ndarray:
        """Return each row's output. `positions` has each word's position in its sentence."""
        return self.finish(self.scorer(columns, positions))

    def finish(self, raw: np.ndarray) -> np.ndarray:
        """Turn the scorer's raw scores into outputs."""
        return self.calibration(raw) if self.calibration else raw.astype(np.float64)

    def lowered(self, outputs: np.ndarray, doubts: np.ndarray) -> np.ndarray:
        """Return the outputs, with those that a detector doubts pulled down towards a ceiling.

        The ceiling is `modest` at a doubt of 0, and `worst` at 1. The pull starts at a doubt of -1, and grows
        with it. Probabilities are pulled linearly in their logits, so that recalibration keeps their order.
        """
        assert self.modest is not None and self.worst is not None
        outputs, rows, ends = outputs.copy(), doubts > -1, np.array([self.modest, self.worst])
        modest, worst = logits_of(ends) if self.calibration else ends
        values = logits_of(outputs[rows]) if self.calibration else self.confidence(outputs[rows])
        ceilings = modest - (modest - worst) * np.minimum(doubts[rows], 1)
        values = values - np.clip(values - ceilings, 0, _PULL * (modest - worst) * (doubts[rows] + 1))
        outputs[rows] = rounded(sigmoid(values)) if self.calibration else self.confidence(values)
        return outputs

    def capped(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the outputs, with the rows of a mask brought under `_CEILING`, or scores down to `worst`.

        Capped probabilities keep their order.
        """
        outputs = outputs.copy()
        if self.calibration:
            outputs[rows] = rounded(1 / (1 / outputs[rows] + 1 / _CEILING))
        elif self.worst is not None:
            outputs[rows] = self.confidence(np.minimum(self.confidence(outputs[rows]), self.worst))
        return outputs

    def with_levels(self, confidence: np.ndarray) -> "Predictor":
        """Return a copy whose `modest` and `worst` are set from the validation rows' confidences."""
        modest, low = np.quantile(confidence, [_MODEST, _LOW]).tolist()
        return replace(self, modest=modest, worst=_WORST * modest if self.calibration else low)

    def recalibrated(self, change: Calibration) -> "Predictor":
        """Return a copy whose probabilities are scaled once more."""
        assert self.calibration
        new = replace(
            self, calibration=self.calibration.then(change), as_trained=self.as_trained or self.calibration
        )
        if self.modest is None or self.worst is None:
            return new
        modest, worst = change(logits_of(np.array([self.modest, self.worst]))).tolist()
        return replace(new, modest=modest, worst=worst)

    def confidence(self, outputs: np.ndarray) -> np.ndarray:
        """Return the outputs, turned so that higher is better."""
        return -outputs if self.lower_is_better else outputs

    def describe(self) -> dict[str, Any]:
        """Return all but the scorer's arrays, as plain data."""
        return {
            "features": [feature.name for feature in self.features],
            "scorer": next(name for name, kind in SCORERS.items() if type(self.scorer) is kind),
            **self.scorer.describe(),
            "inputs": list(self.scorer.names),
            "calibration": self.calibration,
            "lower_is_better": self.lower_is_better,
            "accept_above": self.accept_above,
            "ok_above": self.ok_above,
            "as_trained": self.as_trained,
            "modest": self.modest,
            "worst": self.worst,
        }

    @classmethod
    def restore(cls, saved: Mapping[str, Any], arrays: Arrays, known: Mapping[str, Feature]) -> "Predictor":
        """Build the predictor that `describe` gave. `known` has the features that exist, by name."""
        return cls(
            [known[name] for name in saved["features"]],
            SCORERS[saved["scorer"]].restore(saved["inputs"], saved, arrays),
            saved["calibration"] and Calibration(**saved["calibration"]),
            saved["lower_is_better"],
            float(saved["accept_above"]),
            float(saved["ok_above"]),
            saved["as_trained"] and Calibration(**saved["as_trained"]),
            saved.get("modest"),
            saved.get("worst"),
        )
