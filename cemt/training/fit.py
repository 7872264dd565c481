"""Fitting designs on one fold, calibrating them, and predicting its test rows."""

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
from cemt.training.design import Design, Material, WordModel
from cemt.training.heads import View
from cemt.training.learners import LEARNERS, Learned, area
from cemt.training.task import Task


@dataclass(frozen=True, eq=False)
class Fitted:
    design: Design
    learned: Learned
    predictor: Predictor
    val_iroc: float

    @classmethod
    def of(cls, design: Design, learned: Learned, material: Material) -> "Fitted":
        task, val, inputs = design.task, material.some_val, set(learned.scorer.names)
        raw, labels = learned.scorer(val.features), task.labels(val)
        predictor = Predictor(
            [feature for feature in design.features if not inputs.isdisjoint(input_names(feature.name))],
            learned.scorer,
            learned.start and learned.start.refined(raw, labels, task.val_size, task.prior),
            design.kind == "mlp_regressor" and SENTENCE_MEASURES[task.measure].lower_is_better,
        )
        outputs = predictor.finish(raw)
        predictor = with_thresholds(predictor, outputs, labels).with_levels(predictor.confidence(outputs))
        return cls(design, learned, predictor, area(predictor.confidence(outputs), labels))

    @property
    def task(self) -> Task:
        return self.design.task

    @property
    def constant(self) -> list[str]:
        """The features left out because they never vary."""
        networks = self.design.kind in NETWORKS
        unused = {*self.design.features} - {*self.predictor.features}
        return [
            f.name
            for f in self.design.features
            if f in unused and self.design.kind != "direct" and (networks or not f.family.wide)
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
        val, own = Material([self.design]).some_val, self.predictor
        labels, order = self.task.labels(val), np.random.default_rng(0).permutation(len(val.ranks))
        return {
            name: self.val_iroc
            - area(own.confidence(own(val.features | {name: val.features[name][order]})), labels)
            for name in [*(feature.name for feature in own.features), *own.pooled]
        }


def fit_all(
    config: Config, designs: Iterable[Design], folder: Path, logs: Path | None = None
) -> dict[Design, Fitted | InputError]:
    """Each design of one fold fitted, or why it cannot be. Those that can share their rows do."""
    outcomes: dict[Design, Fitted | InputError] = {}
    groups: dict[object, list[Design]] = defaultdict(list)
    for design in dict.fromkeys(designs):
        task = design.task
        try:
            task.check()
        except InputError as error:
            outcomes[design] = error
        else:
            # Only a bank takes several targets, and only if no prior is counted from one of them.
            numbers = all(feature.family.kind == Kind.NUMBER for feature in design.features)
            shares_a_bank = task.level == "sentence" and design.kind in NETWORKS and numbers
            groups[design.kind, design.words, design.view, shares_a_bank or task].append(design)
    for material in map(Material, groups.values()):
        learned = LEARNERS[material.designs[0].kind](config, material, folder, logs)
        useless = (
            f"No chosen {material.task.level} feature varies in the training data. Choose other features."
        )
        for design, own in zip(material.designs, learned, strict=True):
            outcomes[design] = Fitted.of(design, own, material) if own else InputError(useless)
    return outcomes


def fit_heads(
    config: Config, fold: Fold, views: Sequence[View], folder: Path
) -> dict[View, dict[str, Fitted]]:
    """The config's own model for each head and level. The words' comes first, as the sentences' may pool it.

    The richest head must be fitted. Another is left out if its features never vary.
    """
    heads: dict[View, dict[str, Fitted]] = {view: {} for view in views}
    outcomes: dict[object, Fitted | InputError] = {}  # Heads that differ in scores alone share their words'.
    for level in sorted(views[0].features, reverse=True):
        task = Task.of(config, fold, level)
        kind = "mlp" if (level, config.model.kind) == ("word", "mlp_regressor") else config.model.kind
        for view, fitted in heads.items():
            words = fitted["word"].for_pooling if "word" in fitted and config.model.pools else None
            design = Design(task, view.features[level], kind, config.model.hidden, words, view)
            key = (
                design.features,
                words,
                view.reads_lists,
                frozenset(inputs_used(design.features, view.inputs)),
            )
            if key not in outcomes:
                logs = folder / "tensorboard" / fold.name / level if view is views[0] else None
                outcomes[key] = fit_all(config, [design], folder, logs)[design]
            if isinstance(outcome := outcomes[key], Fitted):
                fitted[level] = outcome
            elif view is views[0] and level in config.levels:
                raise outcome
    return {view: own for view, own in heads.items() if own.keys() == heads[views[0]].keys()}
