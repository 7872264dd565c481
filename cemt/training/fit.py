"""Fitting specs on one fold, calibrating them, and predicting its test rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cemt.errors import InputError
from cemt.evaluation.judging import with_thresholds
from cemt.features import Kind, inputs_used
from cemt.labels import SENTENCE_MEASURES
from cemt.models import Predictor
from cemt.models.priors import input_names
from cemt.training.config import NETWORKS, Config
from cemt.training.data import Fold
from cemt.training.heads import HeadInputs
from cemt.training.learners import LEARNERS, Learned, area
from cemt.training.spec import ModelSpec, TrainingData, WordModel
from cemt.training.task import Task


@dataclass(frozen=True, eq=False)
class Fitted:
    spec: ModelSpec
    learned: Learned
    predictor: Predictor
    val_iroc: float

    @classmethod
    def of(cls, spec: ModelSpec, learned: Learned, training_data: TrainingData) -> "Fitted":
        task, val, inputs = spec.task, training_data.some_val, set(learned.scorer.names)
        raw, labels = learned.scorer(val.features), task.labels(val)
        predictor = Predictor(
            [feature for feature in spec.features if not inputs.isdisjoint(input_names(feature.name))],
            learned.scorer,
            learned.start and learned.start.refined(raw, labels, task.val_size, task.prior),
            spec.kind == "mlp_regressor" and SENTENCE_MEASURES[task.measure].lower_is_better,
        )
        outputs = predictor.finish(raw)
        predictor = with_thresholds(predictor, outputs, labels).with_levels(predictor.confidence(outputs))
        return cls(spec, learned, predictor, area(predictor.confidence(outputs), labels))

    @property
    def task(self) -> Task:
        return self.spec.task

    @property
    def constant(self) -> list[str]:
        """The features left out because they never vary."""
        networks = self.spec.kind in NETWORKS
        unused = {*self.spec.features} - {*self.predictor.features}
        return [
            f.name
            for f in self.spec.features
            if f in unused and self.spec.kind != "direct" and (networks or not f.family.wide)
        ]

    @property
    def correctness(self) -> dict[str, Any]:
        task = self.task
        conventions = vars(task.fold.examples.data.conventions)
        threshold = {"threshold": task.threshold.value, "conventions": conventions} if task.threshold else {}
        return {"measure": task.measure, **threshold, "rate": task.prior, "definition": task.definition}

    @cached_property
    def for_pooling(self) -> WordModel:
        raw, finish = self.learned.cross_fitted, self.predictor.finish
        assert raw, "only networks are pooled"
        return WordModel(self.predictor.features, lambda table: finish(raw(table)))

    @cached_property
    def importance(self) -> dict[str, float]:
        """How far validation IROC falls when each input is shuffled."""
        val, own = TrainingData([self.spec]).some_val, self.predictor
        labels, order = self.task.labels(val), np.random.default_rng(0).permutation(len(val.ranks))
        return {
            name: self.val_iroc
            - area(own.confidence(own(val.features | {name: val.features[name][order]})), labels)
            for name in [*(feature.name for feature in own.features), *own.pooled]
        }


def fit_all(
    config: Config, specs: Iterable[ModelSpec], folder: Path, logs: Path | None = None
) -> dict[ModelSpec, Fitted | InputError]:
    """Each spec of one fold fitted, or why it cannot be. Those that can share their rows do."""
    outcomes: dict[ModelSpec, Fitted | InputError] = {}
    groups: dict[object, list[ModelSpec]] = defaultdict(list)
    for spec in dict.fromkeys(specs):
        task = spec.task
        try:
            task.check()
        except InputError as error:
            outcomes[spec] = error
        else:
            # Only a bank takes several targets, and only if no prior is counted from one of them.
            numbers = all(feature.family.kind == Kind.NUMBER for feature in spec.features)
            shares_a_bank = task.level == "sentence" and spec.kind in NETWORKS and numbers
            groups[spec.kind, spec.words, spec.view, shares_a_bank or task].append(spec)
    for training_data in map(TrainingData, groups.values()):
        learned = LEARNERS[training_data.specs[0].kind](config, training_data, folder, logs)
        level = training_data.task.level
        useless = f"No chosen {level} feature varies in the training data. Choose other features."
        for spec, own in zip(training_data.specs, learned, strict=True):
            outcomes[spec] = Fitted.of(spec, own, training_data) if own else InputError(useless)
    return outcomes


def fit_heads(
    config: Config, fold: Fold, head_inputs: Sequence[HeadInputs], folder: Path
) -> dict[HeadInputs, dict[str, Fitted]]:
    """The config's own model for each head and level. The words' comes first, as the sentences' may pool it.

    The richest head must be fitted. Another is left out if its features never vary.
    """
    heads: dict[HeadInputs, dict[str, Fitted]] = {view: {} for view in head_inputs}
    outcomes: dict[object, Fitted | InputError] = {}  # Heads that differ in scores alone share their words'.
    for level in sorted(head_inputs[0].features, reverse=True):
        task = Task.of(config, fold, level)
        kind = "mlp" if (level, config.model.kind) == ("word", "mlp_regressor") else config.model.kind
        for view, fitted in heads.items():
            words = fitted["word"].for_pooling if "word" in fitted and config.model.pools else None
            spec = ModelSpec(task, view.features[level], kind, config.model.hidden, words, view)
            key = (
                spec.features,
                words,
                view.reads_lists,
                frozenset(inputs_used(spec.features, view.inputs)),
            )
            if key not in outcomes:
                logs = folder / "tensorboard" / fold.name / level if view is head_inputs[0] else None
                outcomes[key] = fit_all(config, [spec], folder, logs)[spec]
            if isinstance(outcome := outcomes[key], Fitted):
                fitted[level] = outcome
            elif view is head_inputs[0] and level in config.levels:
                raise outcome
    return {view: own for view, own in heads.items() if own.keys() == heads[head_inputs[0]].keys()}
