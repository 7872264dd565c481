"""A head for each kind of input: a network trained on long lists says nothing true of one line."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from cemt.checks import Critical
from cemt.corpus import Batch
from cemt.features import Feature, Inputs, inputs_used, select
from cemt.features.inputs import FROM_SYSTEM, RESOURCES
from cemt.features.registry import Columns
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.levels import LEVELS
from cemt.models.detectors import doubts
from cemt.models.pooling import pool
from cemt.models.predictor import Predictor
from cemt.models.scorers import Perceptron
from cemt.ops import Ragged

# What each head does without, from the richest to the plainest.
HEADS: dict[str, frozenset[str]] = {
    "list+scores": frozenset(),
    "list": FROM_SYSTEM,
    "single+scores": frozenset({"list", "systems"}),
    "single": FROM_SYSTEM | {"list"},
}
_EMPTY_CEILING = 0.001  # the most that `p_correct` can be for a translation that says nothing
_BEHIND = 1e3  # what a detector's sure error takes from a hypothesis' merit
_DETECTOR = "{}_detector"  # its name among a head's saved parts

Watch = Callable[[Predictor, np.ndarray], None]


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
    """What a bound on precision rests on: each held-out source's top hypothesis, if it passes the checks."""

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
    detectors: Mapping[str, Predictor] = field(default_factory=dict)  # of planted errors, by level

    @property
    def parts(self) -> dict[str, Predictor]:
        detectors = {_DETECTOR.format(level): detector for level, detector in self.detectors.items()}
        return {**self.predictors, **({"ranker": self.ranker} if self.ranker else {}), **detectors}

    @cached_property
    def used(self) -> set[str]:
        """The inputs that its features read."""
        return inputs_used([feature for own in self.parts.values() for feature in own.features], self.inputs)

    def features(self, level: str, *, ranked: bool = False) -> list[Feature]:
        """Those that `predict` reads at a level. One may come twice, and is computed once."""
        ranker = self.ranker if ranked and level == "sentence" else None
        parts = self.predictors.get(level), self.detectors.get(level), ranker
        return [feature for part in parts if part for feature in part.features]

    def predict(
        self,
        columns_of: Callable[[str], Columns],
        critical: Critical,
        *,
        ranked: bool = False,
        watch: Watch | None = None,
    ) -> Columns:
        """Each level's output. This is the one way to a prediction, in testing and in scoring.

        Args:
            columns_of: gives the `features` of a level.
            critical: what the checks found in these hypotheses, and where their words are.
            ranked: whether to add each hypothesis' `merit`, which compares only within a list.
            watch: is shown a sentence network's standardised inputs.
        """
        columns_of = cache(columns_of)
        outputs = self._of_networks(columns_of, critical.words, ranked, watch)
        doubted = doubts(self.detectors, columns_of, critical.words)
        for level, values in doubted.items():
            outputs[level] = self.predictors[level].lowered(outputs[level], values)
        if ranked:
            merits = outputs["merit"] if self.ranker else self._confidence(outputs, critical.words)
            outputs["merit"] = critical.demoted(merits - _BEHIND * (doubted.get("sentence", 0) >= 1))
        for level, predictor in self.predictors.items():
            outputs[level] = predictor.capped(outputs[level], critical.at(level))
            if level == "sentence" and predictor.calibration:
                outputs[level] = outputs[level].clip(max=np.where(critical.empty, _EMPTY_CEILING, 1))
        return outputs

    def _of_networks(
        self, columns_of: Callable[[str], Columns], words: Ragged, ranked: bool, watch: Watch | None
    ) -> Columns:
        """The outputs of the parts that learned from labels."""
        outputs, pooled = {}, {}
        if predictor := self.predictors.get("word"):
            raw = predictor.scorer(columns_of("word"))
            outputs["word"] = predictor.finish(raw)
            if any(part.pooled for part in self.parts.values()):
                pooled = pool(words, predictor.as_trained(raw) if predictor.as_trained else outputs["word"])
        if predictor := self.predictors.get("sentence"):
            columns = columns_of("sentence") | pooled
            if watch and isinstance(scorer := predictor.scorer, Perceptron):
                watch(predictor, inputs := scorer.inputs(columns))
                outputs["sentence"] = predictor.finish(scorer.network(inputs))
            else:
                outputs["sentence"] = predictor(columns)
            if ranked and self.ranker:
                outputs["merit"] = self.ranker(columns)
        return outputs

    def _confidence(self, outputs: Columns, words: Ragged) -> np.ndarray:
        """For each hypothesis; higher is better."""
        predictor = self.predictors.get("sentence")
        return predictor.confidence(outputs["sentence"]) if predictor else words.mean(outputs["word"])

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
        levels = {"ranker": "sentence"} | {_DETECTOR.format(level): level for level in LEVELS}
        parts = {
            name: Predictor.restore(part, unprefixed(arrays, name), known[levels.get(name, name)])
            for name, part in saved.items()
        }
        validation = Validation(**unprefixed(arrays, "validation")) if "sentence" in parts else None
        if validation and parts["sentence"].worst is None:  # as before format 3
            parts["sentence"] = parts["sentence"].with_levels(validation.confidence)
        predictors = {name: part for name, part in parts.items() if name in LEVELS}
        detectors = {
            level: parts[name] for name, level in levels.items() if name in parts and name != "ranker"
        }
        return cls(inputs, predictors, validation, parts.get("ranker"), detectors)
