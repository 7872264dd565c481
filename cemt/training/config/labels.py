"""The keys under `correctness`: what counts as correct at each level."""

import math
from dataclasses import dataclass

from omegaconf import MISSING

from cemt.errors import InputError
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES
from cemt.training.config.values import check_choice, check_range


@dataclass
class SentenceCorrectness:
    measure: str = MISSING
    rate: float = 0.3
    threshold: float | None = None  # If given, it is used instead of the rate.

    def __post_init__(self) -> None:
        check_choice("correctness.sentence.measure", self.measure, SENTENCE_MEASURES)
        low, high = -1e9 if self.measure == "human" else 0, 1 if self.measure == "werg" else math.inf
        check_range("correctness.sentence.threshold", self.threshold, low, high)
        if not 0 < self.rate < 1:
            raise InputError(
                f"correctness.sentence.rate must be a share between 0 and 1, such as 0.3, not {self.rate}."
            )


@dataclass
class WordCorrectness:
    measure: str = MISSING

    def __post_init__(self) -> None:
        check_choice("correctness.word.measure", self.measure, WORD_MEASURES)


@dataclass
class Correctness:
    sentence: SentenceCorrectness = MISSING
    word: WordCorrectness = MISSING
