"""The keys under `correctness`: what counts as correct at each level."""

import math
from dataclasses import dataclass

from omegaconf import MISSING

from cemt.errors import InputError
from cemt.training.config.values import check_range

# Where a measure's scores lie. Ratings and a plug-in's scores may be anything.
_RANGES = {"werg": (0, 1)} | dict.fromkeys(
    ("nist", "bleu", "word_bleu", "chrf", "ter", "hter"), (0, math.inf)
)


@dataclass
class LevelCorrectness:
    """The measure that labels a level's rows."""

    measure: str = MISSING


@dataclass
class SentenceCorrectness(LevelCorrectness):
    """The measure that scores sentences, and which scores are correct."""

    rate: float = 0.3  # the share of training sentences that are correct
    threshold: float | None = None  # If given, it is used instead of the rate.

    def __post_init__(self) -> None:
        low, high = _RANGES.get(self.measure, (-1e9, math.inf))
        check_range("correctness.sentence.threshold", self.threshold, low, high)
        if not 0 < self.rate < 1:
            raise InputError(
                f"correctness.sentence.rate must be a share between 0 and 1, such as 0.3, not {self.rate}."
            )


@dataclass
class Correctness:
    """A field for each level."""

    sentence: SentenceCorrectness = MISSING
    word: LevelCorrectness = MISSING
    source_word: LevelCorrectness = MISSING
