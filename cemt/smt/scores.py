"""The scores of the log-linear model. A hypothesis' total is their weighted sum; logarithms are natural."""

from collections.abc import Mapping
from numbers import Real

import numpy as np

from cemt.errors import InputError

# A phrase's orientation: in the source it follows the one translated before it, precedes it, or neither.
MONOTONE, SWAP, JUMP = range(3)

PHRASE_SCORES = (
    "source_given_target",
    "target_given_source",
    "lexical_source_given_target",
    "lexical_target_given_source",
    "rare",
    "unlinked_source",
    "unlinked_target",
    "words",
    "phrases",
    "rules",
    "unknown",
)
ORIENTATION_SCORES = ("monotone", "swap", "jump", "next_monotone", "next_swap", "next_jump")
SCORE_NAMES = (*PHRASE_SCORES, *ORIENTATION_SCORES, "distortion", "lm")
SECOND_PASS_SCORES = (*SCORE_NAMES, "confidence", "omitted")  # of a search that confidence steers

Weights = Mapping[str, float]  # A score without a weight is ignored, and left out of N-best lists.

SOURCE_CHANNEL_WEIGHTS: Weights = {"lm": 1.0, "source_given_target": 1.0}
DEFAULT_WEIGHTS: Weights = {
    "lm": 0.5,
    "source_given_target": 0.25,
    "target_given_source": 0.4,
    "lexical_source_given_target": 0.1,
    "lexical_target_given_source": 0.1,
    "rare": -1.5,
    "unlinked_source": -0.1,
    "unlinked_target": -0.4,
    "words": 0.75,
    "phrases": -0.1,
    "rules": 0.0,
    "unknown": -5.0,
    "distortion": -0.13,
    **dict.fromkeys(ORIENTATION_SCORES, 0.35),
}
# What the second pass adds to a system's weights, as multiples of its language model's. They were tuned on
# validation sentences of Multi30k.
_ADDED_WEIGHTS: Weights = {"confidence": 3.2, "omitted": -2.8, "words": -0.6}


def second_pass_weights(weights: Weights) -> Weights:
    """Return the weights for a search with word confidence, for a system that was not tuned with it."""
    scale = abs(weights.get("lm") or 1.0)
    changed = {name: weights.get(name, 0.0) + scale * added for name, added in _ADDED_WEIGHTS.items()}
    return {**weights, **changed}


def check_weights(weights: Weights, names: tuple[str, ...] = SCORE_NAMES) -> None:
    """Raise InputError unless there are weights, each for one of these scores and of a usable size."""
    if not weights:
        raise InputError(f"A system needs a weight for one or more of {', '.join(names)}.")
    for name, weight in weights.items():
        if name not in names:
            raise InputError(f"There is no score {name!r}. The scores are {', '.join(names)}.")
        if not isinstance(weight, Real) or not abs(float(weight)) < 1e6:
            raise InputError(f"The weight of {name} is {weight!r}. Give a number between -1e6 and 1e6.")


def weight_vector(weights: Weights, names: tuple[str, ...]) -> np.ndarray:
    """Return the weights in the order of `names`, with 0 for those that are missing."""
    return np.array([weights.get(name, 0.0) for name in names], np.float64)
