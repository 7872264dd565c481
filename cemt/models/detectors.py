"""Detectors: small networks that tell real translations from those with a planted error.

They stand beside the networks that learn from labels, which so stay calibrated on real output. A detector
gives the probability that a sentence or word is intact, and lowers only the outputs of those that are not.
"""

from collections.abc import Callable, Mapping

import numpy as np

from cemt.features.registry import Columns
from cemt.models.pooling import pool
from cemt.models.predictor import Predictor
from cemt.ops import Ragged

_STEEPNESS = 3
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


def _share(detector: Predictor, intact: np.ndarray) -> np.ndarray:
    """A smooth step from all to little, which is halfway down at the detector's `ok_above`."""
    odds = (1 - intact) / intact * (detector.ok_above / (1 - detector.ok_above))
    return np.maximum(1 / (1 + odds**_STEEPNESS), _LEAST_SHARE)
