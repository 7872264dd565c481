"""A head for each kind of input: a network trained on long lists says nothing true of one line."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cemt.corpus import Batch
from cemt.features import LEVELS, Feature, Inputs, inputs_used, select
from cemt.features.inputs import FROM_SYSTEM, RESOURCES
from cemt.features.registry import Columns
from cemt.features.sentence.wordless import WORDLESS
from cemt.files import Arrays, prefixed, unprefixed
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

    def features(self, level: str, *, ranked: bool = False) -> list[Feature]:
        """Those that `predict` reads at a level. One may come twice, and is computed once."""
        features = list(self.predictors[level].features) if level in self.predictors else []
        if level == "sentence":
            features += self.ranker.features if ranked and self.ranker else ()
            features += [WORDLESS] if "source" in self.inputs.present else []
        return features

    def predict(
        self,
        columns_of: Callable[[str], Columns],
        words: Ragged | None,
        *,
        ranked: bool = False,
        watch: Callable[[Predictor, np.ndarray], None] | None = None,
    ) -> Columns:
        """Each level's output. This is the one way to a prediction, in testing and in scoring.

        Args:
            columns_of: gives the `features` of a level.
            words: each hypothesis' words, if the head has that level.
            ranked: whether to add each hypothesis' `merit`, which compares only within a list.
            watch: is shown a sentence network's standardised inputs.
        """
        outputs, pooled = {}, {}
        if predictor := self.predictors.get("word"):
            assert words is not None
            raw = predictor.scorer(columns_of("word"))
            outputs["word"] = predictor.finish(raw)
            if any(part.pooled for part in self.parts.values()):
                pooled = pool(words, predictor.as_trained(raw) if predictor.as_trained else outputs["word"])
            if ranked:
                merits = words.mean(outputs["word"])
        columns = columns_of("sentence") | pooled if ranked or "sentence" in self.predictors else {}
        wordless = columns.get(WORDLESS.name, np.zeros(1))
        if predictor := self.predictors.get("sentence"):
            if watch and isinstance(scorer := predictor.scorer, Perceptron):
                watch(predictor, inputs := scorer.inputs(columns))
                raw = scorer.network(inputs)
            else:
                raw = predictor.scorer(columns)
            outputs["sentence"] = predictor.unless_wordless(predictor.finish(raw), wordless)
            if ranked:
                merits = self.ranker(columns) if self.ranker else predictor.confidence(outputs["sentence"])
        return outputs | ({"merit": np.where(wordless > 0, -np.inf, merits)} if ranked else {})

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
