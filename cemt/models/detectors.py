"""Detectors: small networks that tell real translations from those with a planted error.

A detector gives the probability that a sentence or word is intact, and its `ok_above` is the threshold.
It stands beside the networks that learn from labels, which so stay calibrated on real output, and puts a
ceiling on the outputs of what it doubts.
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
# At most the first share of real rows may lie below a threshold. The second is far above it.
_FALSE_ALARMS, _CLEAR = 0.06, 0.7


def doubts(
    detectors: Mapping[str, Predictor], columns_of: Callable[[str], Columns], words: Ragged
) -> Columns:
    """For each level that has a detector, each row's doubt: 0 at the threshold, and from 1 on a sure error.

    The words' detector informs the sentences', and then shows where the error is: no word is doubted more
    than its sentence.
    """
    found, pooled = {}, {}
    if detector := detectors.get("word"):
        intact = detector(columns_of("word"))
        found["word"], pooled = _doubt(detector, intact), pool(words, intact)
    if detector := detectors.get("sentence"):
        found["sentence"] = _doubt(detector, detector(columns_of("sentence") | pooled))
    if "word" in found:
        found["word"] = np.minimum(found["word"], words.spread(found["sentence"]))
    return found


def _doubt(detector: Predictor, intact: np.ndarray) -> np.ndarray:
    return (logit(detector.ok_above) - logits_of(intact)) / _SURE


def with_threshold(detector: Predictor, wanted: float, real: np.ndarray) -> Predictor:
    """With the `wanted` threshold, or a lower one if its outputs for real translations demand that."""
    usual = logits_of(np.quantile(real, [1 - _CLEAR]))
    highest = min(np.quantile(real, _FALSE_ALARMS), sigmoid(usual - _SURE)[0])
    return replace(detector, ok_above=float(min(wanted, highest)))
