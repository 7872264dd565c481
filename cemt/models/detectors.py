"""Detectors: small networks that tell real translations from those with a planted error.

They stand beside the networks that learn from labels, which so stay calibrated on real output. A detector
gives the probability that a sentence or word is intact, and lowers only the outputs of those that are not.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from cemt.features.registry import Columns
from cemt.models.pooling import pool
from cemt.models.predictor import Predictor
from cemt.ops import Ragged

_STEEPNESS = 3
_CLEAR = 0.3  # A row keeps its whole output if its odds of an error are under this share of the threshold's.
# At most this share of real rows may lie below a threshold, and at least this share is clear of it.
_FALSE_ALARMS, _UNTOUCHED = 0.06, 0.7
_LEAST_SHARE = 0.15  # however sure a detector is, since text from a new domain can mislead it


def shares_kept(
    detectors: Mapping[str, Predictor], columns_of: Callable[[str], Columns], words: Ragged
) -> Columns:
    """For each level that has a detector, the share of each output that stays.

    The words' detector informs the sentences', and then shows where the error is: no word is lowered more
    than its sentence.
    """
    if not detectors:
        return {}
    if "word" not in detectors:
        return {"sentence": _share(detectors["sentence"], detectors["sentence"](columns_of("sentence")))}
    intact = detectors["word"](columns_of("word"))
    sentences = _share(
        detectors["sentence"], detectors["sentence"](columns_of("sentence") | pool(words, intact))
    )
    return {
        "sentence": sentences,
        "word": np.maximum(_share(detectors["word"], intact), words.spread(sentences)),
    }


def with_threshold(detector: Predictor, wanted: float, real: np.ndarray) -> Predictor:
    """With the `wanted` threshold, or a lower one if its outputs for real translations demand that."""
    usual = np.quantile(real, 1 - _UNTOUCHED)
    highest = min(np.quantile(real, _FALSE_ALARMS), _CLEAR * usual / (_CLEAR * usual + 1 - usual))
    return replace(detector, ok_above=float(min(wanted, highest)))


def _share(detector: Predictor, intact: np.ndarray) -> np.ndarray:
    """A smooth step from all to little, which is about halfway down at the detector's `ok_above`."""
    odds = (1 - intact) / intact * (detector.ok_above / (1 - detector.ok_above))
    return np.clip((1 + _CLEAR**_STEEPNESS) / (1 + odds**_STEEPNESS), _LEAST_SHARE, 1)
