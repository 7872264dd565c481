"""A head for each kind of input: a network trained on long lists says nothing true of one line."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cemt.corpus import Batch
from cemt.features import LEVELS, Inputs, inputs_used, select
from cemt.features.inputs import FROM_SYSTEM, RESOURCES
from cemt.files import Arrays, prefixed, unprefixed
from cemt.models.predictor import Predictor

# What each head does without, from the richest to the plainest.
HEADS: dict[str, frozenset[str]] = {
    "list+scores": frozenset(),
    "list": FROM_SYSTEM,
    "single+scores": frozenset({"list", "systems"}),
    "single": FROM_SYSTEM | {"list"},
}


def head_name(used: Set[str]) -> str:
    return ("list" if "list" in used else "single") + ("+scores" if used & FROM_SYSTEM else "")


def choose_heads(uses: Mapping[str, Set[str]], inputs: Inputs, batch: Batch) -> np.ndarray:
    """For each list, the place of the richest head that it supports, or -1.

    `uses` has what each head reads of training's `inputs`. One line is no list, unless no other head is left.
    """
    places, alone = np.full(len(batch), -1), batch.lists.lengths == 1
    for place, (name, used) in reversed(list(enumerate(uses.items()))):
        passed_over = alone & (places >= 0) & name.startswith("list")
        places[inputs.offered(batch, used) & ~passed_over] = place
    if batch.scores and batch.totals is not None and (places < 0).any():
        # A sentence that the system failed on, which Joshua writes so, must not stop a file.
        failed = batch.lists.sum((batch.scores.ids.lengths > 0) | (batch.totals != 0)) == 0
        places[failed & (places < 0)] = places.max()
    return places


@dataclass(frozen=True, eq=False)
class Validation:
    """The top hypothesis of each held-out source: what a bound on precision rests on."""

    confidence: np.ndarray  # higher is better
    correct: np.ndarray

    def __post_init__(self) -> None:
        if self.confidence.ndim != 1 or self.confidence.shape != self.correct.shape:
            raise ValueError("the held-out sentences do not fit their labels")


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    inputs: Inputs  # those of training that it may read
    predictors: Mapping[str, Predictor]  # by level
    validation: Validation | None = None  # if it judges sentences
    ranker: Predictor | None = None  # orders the hypotheses of a list

    @property
    def parts(self) -> dict[str, Predictor]:
        return {**self.predictors, **({"ranker": self.ranker} if self.ranker else {})}

    @cached_property
    def used(self) -> set[str]:
        """The inputs that its features read."""
        return inputs_used([feature for own in self.parts.values() for feature in own.features], self.inputs)

    def describe(self) -> dict[str, Any]:
        return {name: own.describe() for name, own in self.parts.items()}

    def to_arrays(self) -> Arrays:
        parts = {name: own.scorer.to_arrays() for name, own in self.parts.items()}
        return prefixed(parts | ({"validation": vars(self.validation)} if self.validation else {}))

    @classmethod
    def restore(cls, inputs: Inputs, saved: Mapping[str, Any], arrays: Arrays) -> "Head":
        known = {
            level: {feature.name: feature for feature in select(level, inputs, resources=RESOURCES).features}
            for level in LEVELS
        }
        known["ranker"] = known["sentence"]
        parts = {
            name: Predictor.restore(own, unprefixed(arrays, name), known[name]) for name, own in saved.items()
        }
        validation = Validation(**unprefixed(arrays, "validation")) if "sentence" in parts else None
        ranker = parts.pop("ranker", None)
        return cls(inputs, parts, validation, ranker)
