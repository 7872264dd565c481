"""A head: the predictors of all levels for one kind of input. See `cemt.models.head_kinds`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from cemt.checks import Critical
from cemt.features import Feature, Inputs, inputs_used, select
from cemt.features.inputs import RESOURCES
from cemt.features.registry import Columns
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.levels import LEVELS, SENTENCE, WORD
from cemt.models.detectors import doubts
from cemt.models.pooling import pool
from cemt.models.predictor import Predictor
from cemt.models.scorers import NetworkScorer

_EMPTY_CEILING = 0.001  # the most that `p_correct` can be for a translation that says nothing
_SURE_ERROR_PENALTY = 1e3  # what a hypothesis' merit loses when a detector is sure of an error
_DETECTOR = "{}_detector"  # a level's detector, among a head's saved parts
_RANKER = "ranker"

InputWatcher = Callable[[Predictor, np.ndarray], None]


@dataclass(frozen=True, eq=False)
class Validation:
    """The first hypothesis of each validation source, if it passes the checks. They bound the precision."""

    confidence: np.ndarray  # higher is better
    correct: np.ndarray

    def __post_init__(self) -> None:
        if self.confidence.ndim != 1 or self.confidence.shape != self.correct.shape:
            raise ValueError("the held-out sentences do not fit their labels")


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    """All that judges one kind of input."""

    inputs: Inputs  # those of training that it may read
    predictors: Mapping[str, Predictor]  # by level
    validation: Validation | None = None  # if it judges sentences
    ranker: Predictor | None = None  # orders the hypotheses of a list
    detectors: Mapping[str, Predictor] = field(default_factory=dict)  # of planted errors, by level

    @property
    def parts(self) -> dict[str, Predictor]:
        """Its predictors, ranker and detectors, by the names that they are saved under."""
        detectors = {_DETECTOR.format(level): detector for level, detector in self.detectors.items()}
        return {**self.predictors, **({_RANKER: self.ranker} if self.ranker else {}), **detectors}

    @property
    def all_features(self) -> list[Feature]:
        """The features of all its parts."""
        return [feature for part in self.parts.values() for feature in part.features]

    @cached_property
    def used(self) -> set[str]:
        """The inputs that its features read."""
        return inputs_used(self.all_features, self.inputs)

    def for_level(self, level: str) -> "Head":
        """Return the head with only one level's predictor, and without the detectors of planted errors."""
        return Head(self.inputs, {level: self.predictors[level]})

    def features(self, level: str, *, ranked: bool = False) -> list[Feature]:
        """Return the features that `predict` reads at a level. One may come twice, and is computed once."""
        rankers = {SENTENCE.name: self.ranker} if ranked else {}
        parts = self.predictors.get(level), self.detectors.get(level), rankers.get(level)
        return [feature for part in parts if part for feature in part.features]

    def predict(
        self,
        columns_of: Callable[[str], Columns],
        critical: Critical,
        *,
        ranked: bool = False,
        watch: InputWatcher | None = None,
    ) -> Columns:
        """Return each level's outputs. This is the one way to a prediction, in testing and in scoring.

        Args:
            columns_of: gives the columns of a level's `features`.
            critical: what the checks found in these hypotheses, and which rows are whose.
            ranked: whether to add each hypothesis' `merit`, which compares only within a list.
            watch: is shown a sentence network's standardised inputs.
        """
        columns_of = cache(columns_of)
        outputs = self._learned_outputs(columns_of, critical, ranked, watch)
        doubted = doubts(self.detectors, columns_of, critical.words)
        for level, values in doubted.items():
            outputs[level] = self.predictors[level].lowered(outputs[level], values)
        if ranked:
            merits = outputs["merit"] if self.ranker else self._confidence(outputs, critical)
            sure_errors = doubted.get(SENTENCE.name, 0) >= 1
            outputs["merit"] = critical.demoted(merits - _SURE_ERROR_PENALTY * sure_errors)
        for level, predictor in self.predictors.items():
            outputs[level] = predictor.capped(outputs[level], critical.at(level))
        if (sentence := self.predictors.get(SENTENCE.name)) and sentence.calibration:
            ceilings = np.where(critical.empty, _EMPTY_CEILING, 1)
            outputs[SENTENCE.name] = outputs[SENTENCE.name].clip(max=ceilings)
        return outputs

    def _learned_outputs(
        self,
        columns_of: Callable[[str], Columns],
        critical: Critical,
        ranked: bool,
        watch: InputWatcher | None,
    ) -> Columns:
        """Return the outputs of the parts that learned from labels, before the checks and the detectors."""
        raw = {
            level: predictor.scorer(columns_of(level), critical.rows(level).positions)
            for level, predictor in self.predictors.items()
            if LEVELS[level].has_tags
        }
        outputs = {level: self.predictors[level].finish(scores) for level, scores in raw.items()}
        if not (sentence := self.predictors.get(SENTENCE.name)):
            return outputs
        columns = columns_of(SENTENCE.name)
        if WORD.name in raw and any(part.pooled for part in self.parts.values()):
            as_trained = self.predictors[WORD.name].as_trained
            columns = columns | pool(
                critical.words, as_trained(raw[WORD.name]) if as_trained else outputs[WORD.name]
            )
        if watch and isinstance(sentence.scorer, NetworkScorer):
            inputs = sentence.scorer.inputs(columns)
            watch(sentence, inputs)
            outputs[SENTENCE.name] = sentence.finish(sentence.scorer.network(inputs))
        else:
            outputs[SENTENCE.name] = sentence(columns)
        if ranked and self.ranker:
            outputs["merit"] = self.ranker(columns)
        return outputs

    def _confidence(self, outputs: Columns, critical: Critical) -> np.ndarray:
        """Return each hypothesis' confidence: its sentence's or, without that level, its words' mean."""
        level = next(level for level in LEVELS if level in self.predictors)
        confidence = self.predictors[level].confidence(outputs[level])
        return critical.rows(level).mean(confidence) if LEVELS[level].has_tags else confidence

    def describe(self) -> dict[str, Any]:
        """Return all but the arrays, as plain data."""
        return {name: part.describe() for name, part in self.parts.items()}

    def to_arrays(self) -> Arrays:
        arrays = {name: part.scorer.to_arrays() for name, part in self.parts.items()}
        return prefixed(arrays | ({"validation": vars(self.validation)} if self.validation else {}))

    @classmethod
    def restore(cls, inputs: Inputs, description: Mapping[str, Any], arrays: Arrays) -> "Head":
        """Build the head that `describe` and `to_arrays` gave."""

        def part(name: str, level: str) -> Predictor:
            known = {feature.name: feature for feature in select(level, inputs, resources=RESOURCES).features}
            return Predictor.restore(description[name], unprefixed(arrays, name), known)

        predictors = {name: part(name, name) for name in description if name in LEVELS}
        detectors = {
            level: part(name, level) for level in LEVELS if (name := _DETECTOR.format(level)) in description
        }
        ranker = part(_RANKER, SENTENCE.name) if _RANKER in description else None
        validation = None
        if sentence := predictors.get(SENTENCE.name):
            validation = Validation(**unprefixed(arrays, "validation"))
            if sentence.worst is None:  # as before format 3
                predictors[SENTENCE.name] = sentence.with_levels(validation.confidence)
        return cls(inputs, predictors, validation, ranker, detectors)
