"""Fitting models on one fold, and calibrating them on its validation data."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from hydra.utils import get_method

from cemt.errors import InputError
from cemt.evaluation.predictions import with_thresholds
from cemt.features import Kind, inputs_used
from cemt.labels import SENTENCE_MEASURES
from cemt.levels import LEVELS, WORD
from cemt.models import Predictor
from cemt.models.priors import input_names
from cemt.models.scorers import NetworkScorer
from cemt.models.torch_network import TorchNetwork
from cemt.store import Table
from cemt.training.config import Config
from cemt.training.data import Fold
from cemt.training.heads import HeadInputs
from cemt.training.learners import Learned
from cemt.training.lightning.trainer import Fitter
from cemt.training.spec import SAMPLE_ROWS, ModelSpec, TrainingData, WordModel, thinned
from cemt.training.task import Task
from cemt.training.validation import iroc_of, log_loss_and_nce

_IMPORTANCE_ROWS = 5_000  # for a torch network, which must score them once for each feature


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted and calibrated model.

    Attributes:
        validation: its `loss` and `iroc` on validation data, and for probabilities its `nce`. The loss is log
            loss; for a regressor the squared error of the standardised score; for a feature 1 - IROC.
    """

    spec: ModelSpec
    learned: Learned
    predictor: Predictor
    validation: dict[str, float]

    @classmethod
    def of(cls, spec: ModelSpec, learned: Learned, data: TrainingData) -> "Fitted | InputError":
        """Calibrate a scorer and choose its thresholds on the validation rows, or say why that fails."""
        task, val, inputs = spec.task, data.val_sample, set(learned.scorer.names)
        raw, labels = learned.scorer(val.features, val.positions), task.labels(val)
        if not np.isfinite(raw).all():
            return InputError(
                f"The {LEVELS[task.level].noun} network has diverged. Lower model.learning_rate."
            )
        predictor = Predictor(
            [feature for feature in spec.features if not inputs.isdisjoint(input_names(feature.name))],
            learned.scorer,
            learned.calibration and learned.calibration.refined(raw, labels, task.val_size, task.prior),
            spec.regression and SENTENCE_MEASURES[task.measure].lower_is_better,
        )
        outputs = predictor.finish(raw)
        confidence = predictor.confidence(outputs)
        figures = {"iroc": iroc_of(confidence, labels)}
        if predictor.calibration:
            figures["loss"], figures["nce"] = log_loss_and_nce(outputs, labels)
        elif spec.regression:
            figures["loss"] = float(
                np.mean(np.square((outputs - val.labels[task.measure]) / task.moments[1]))
            )
        else:
            figures["loss"] = 1 - figures["iroc"]
        return cls(
            spec, learned, with_thresholds(predictor, outputs, labels).with_levels(confidence), figures
        )

    @property
    def task(self) -> Task:
        return self.spec.task

    @property
    def val_iroc(self) -> float:
        return self.validation["iroc"]

    @property
    def constant(self) -> list[str]:
        """The features that were left out because they never vary."""
        if not self.learned.calibration and not self.spec.regression:  # One feature was chosen from them all.
            return []
        unused = [feature for feature in self.spec.features if feature not in self.predictor.features]
        return [feature.name for feature in unused if self.spec.model.is_network or not feature.family.wide]

    @property
    def correctness(self) -> dict[str, Any]:
        """What counts as correct, as `metrics.json` and the saved model have it."""
        task = self.task
        conventions = vars(task.fold.examples.data.conventions)
        threshold = {"threshold": task.threshold.value, "conventions": conventions} if task.threshold else {}
        return {"measure": task.measure, **threshold, "rate": task.prior, "definition": task.definition}

    @cached_property
    def for_pooling(self) -> WordModel:
        """This word model, for a sentence model to be trained on."""
        raw, finish = self.learned.cross_fitted, self.predictor.finish
        assert raw, "only networks are pooled"
        return WordModel(self.predictor.features, lambda table: finish(raw(table)))

    @cached_property
    def importance(self) -> dict[str, float]:
        """How far the validation IROC falls when each input is shuffled."""
        predictor, scorer = self.predictor, self.predictor.scorer
        slow = isinstance(scorer, NetworkScorer) and isinstance(scorer.network, TorchNetwork)
        val = thinned(TrainingData([self.spec]).val(), _IMPORTANCE_ROWS if slow else SAMPLE_ROWS)
        labels, order = self.task.labels(val), np.random.default_rng(0).permutation(len(val.ranks))
        names = [*(feature.name for feature in predictor.features), *predictor.pooled]
        shuffled = (replace(val, features=val.features | {name: val.features[name][order]}) for name in names)
        tables = chain([val], shuffled)
        irocs, together = (
            [],
            SAMPLE_ROWS // len(labels) if slow else 1,
        )  # A recurrent network is slow per call.
        while part := list(islice(tables, together)):
            rows = Table.join(part) if len(part) > 1 else part[0]
            outputs = predictor.confidence(predictor(rows.features, rows.positions))
            irocs += [iroc_of(scores, labels) for scores in np.split(outputs, len(part))]
        return {name: irocs[0] - iroc for name, iroc in zip(names, irocs[1:], strict=True)}


def fit_all(specs: Iterable[ModelSpec], fitter: Fitter) -> dict[ModelSpec, Fitted | InputError]:
    """Fit the specs of one fold, and return for each its model or why it has none.

    Those that can share their rows are fitted together.
    """
    outcomes: dict[ModelSpec, Fitted | InputError] = {}
    groups: dict[object, list[ModelSpec]] = defaultdict(list)
    for spec in dict.fromkeys(specs):
        try:
            spec.task.check()
        except InputError as error:
            outcomes[spec] = error
        else:
            groups[spec.model, spec.words, spec.head, _may_join_other_tasks(spec) or spec.task].append(spec)
    for data in map(TrainingData, groups.values()):
        noun = LEVELS[data.task.level].noun
        useless = InputError(f"No chosen {noun} feature varies in the training data. Choose other features.")
        learner = get_method(data.specs[0].model.learner)
        for spec, learned in zip(data.specs, learner(data, fitter), strict=True):
            outcomes[spec] = Fitted.of(spec, learned, data) if learned else useless
    return outcomes


def _may_join_other_tasks(spec: ModelSpec) -> bool:
    """Only a bank of sentence MLPs takes several targets, and only if no prior is counted from one."""
    numbers = all(feature.family.kind == Kind.NUMBER for feature in spec.features)
    return spec.model.is_network and not LEVELS[spec.task.level].has_tags and numbers


def fit_heads(
    config: Config, fold: Fold, heads: Sequence[HeadInputs], folder: Path
) -> dict[HeadInputs, dict[str, Fitted]]:
    """Fit the configured model for each head and level. Sentences come last, as they may pool the words.

    The richest head, which is the first, must be fitted. Another is left out if its features never vary.
    """
    richest, hidden = heads[0], getattr(config.model, "hidden", 0)
    models: dict[HeadInputs, dict[str, Fitted]] = {head: {} for head in heads}
    outcomes: dict[object, Fitted | InputError] = {}  # Heads that differ only in sentence scores share these.
    for level in sorted(richest.features, key=lambda level: not LEVELS[level].has_tags):
        task, pools = Task.of(config, fold, level), config.pools_words and not LEVELS[level].has_tags
        for head, fitted in models.items():
            words = fitted[WORD.name].for_pooling if pools and WORD.name in fitted else None
            spec = ModelSpec(task, head.features[level], config.model, hidden, words, head)
            key = spec.features, words, head.reads_lists, frozenset(inputs_used(spec.features, head.inputs))
            if key not in outcomes:
                log_name = Path(fold.name, level if head is richest else f"{level}-{head.name}").as_posix()
                outcomes[key] = fit_all([spec], Fitter(config, folder, log_name))[spec]
            if isinstance(outcome := outcomes[key], Fitted):
                fitted[level] = outcome
            elif head is richest and level in config.levels:
                raise outcome
    return {head: fitted for head, fitted in models.items() if fitted.keys() == models[richest].keys()}
