"""Detectors: small networks that tell real translations from those with a planted error.

A detector gives the probability that a sentence or word is intact, and its `ok_above` is the threshold.
It is separate from the networks that learn from labels, so that those stay calibrated on real output.
It puts a ceiling on their outputs for the rows that it doubts.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from cemt.features.registry import Columns
from cemt.models.calibration import logit, logits_of, sigmoid
from cemt.models.pooling import pool
from cemt.models.predictor import Predictor
from cemt.ops import Ragged

_SURE = np.log(3)  # by how much the log odds of an error pass the threshold's where the doubt is 1
_FALSE_ALARMS = 0.06  # the greatest share of real rows that may lie below a threshold
_CLEAR = 0.7  # the share of real rows that must lie far above it


def doubts(
    detectors: Mapping[str, Predictor], columns_of: Callable[[str], Columns], words: Ragged
) -> Columns:
    """Return each row's doubt, by level: 0 at the detector's threshold, and 1 or more for a sure error.

    The words' detector informs the sentences', and then shows where the error is: no word is doubted more
    than its sentence.
    """
    by_level, pooled = {}, {}
    if detector := detectors.get("word"):
        intact = detector(columns_of("word"))
        by_level["word"] = _doubt(detector, intact)
        pooled = pool(words, intact)
    if detector := detectors.get("sentence"):
        by_level["sentence"] = _doubt(detector, detector(columns_of("sentence") | pooled))
    if "word" in by_level:
        by_level["word"] = np.minimum(by_level["word"], words.spread(by_level["sentence"]))
    return by_level


def _doubt(detector: Predictor, intact: np.ndarray) -> np.ndarray:
    return (logit(detector.ok_above) - logits_of(intact)) / _SURE


def with_threshold(detector: Predictor, wanted: float, real: np.ndarray) -> Predictor:
    """Return the detector with the `wanted` threshold, or a lower one if too many `real` outputs are near."""
    usual = logits_of(np.quantile(real, [1 - _CLEAR]))
    highest = min(np.quantile(real, _FALSE_ALARMS), sigmoid(usual - _SURE)[0])
    return replace(detector, ok_above=float(min(wanted, highest)))
