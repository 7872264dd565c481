"""One run: fit each fold and level, test, and write the folder."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cemt.console import say
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.planted import PlantedTest, most_words
from cemt.labels import needs_aligner
from cemt.levels import LEVELS, SENTENCE
from cemt.models import Head, Model, Predictor
from cemt.models.origin import fingerprints, system_names
from cemt.resources import Resources
from cemt.study.experiments import run_study
from cemt.training.config import Config
from cemt.training.data import Fold, RunData, prepare
from cemt.training.detectors import fit_detectors
from cemt.training.encoder.fit import fit_network
from cemt.training.extraction_jobs import extract_as_rank
from cemt.training.fit import Fitted, fit_heads
from cemt.training.folder import METRICS, scratch
from cemt.training.heads import HeadInputs
from cemt.training.lightning.devices import rank
from cemt.training.ranker import fit_ranker
from cemt.training.results import write_json, write_results
from cemt.training.saved_networks import with_untrained_levels
from cemt.training.testing import predictions, validation_of

FittedHeads = Mapping[HeadInputs, Mapping[str, Fitted]]  # by head and level


def run(config: Config, folder: Path) -> None:
    """Train and test, and write the results into the folder. Every rank calls this."""
    data = prepare(config)
    say(f"{len(data.dataset):,} source sentences; the results go to {folder}")
    extract_as_rank(config, data)
    if not config.study:
        _train(config, data, folder / "report.html")
        return
    run_study(config, data, folder)
    try:
        _train(config, data, folder / "model.html")
    except InputError as error:  # The study stands without it.
        say(f"No model is saved. {error}")
        if rank() == 0:
            write_json(folder / METRICS, {})


def _train(config: Config, data: RunData, page: Path) -> None:
    """Fit and test the configured model on each fold, save the last, and write the results beside `page`."""
    folder = page.parent
    test = _Test(config, data, folder) if rank() == 0 else None
    for fold in data.folds:
        if config.trains_network:
            fold = fold.with_network(fit_network(config, data, fold, folder))
        fitted = _fit_heads(config, data, fold, folder)
        detectors = fit_detectors(config, data, fold, fitted[data.heads[0]], folder)
        if test:
            model = _assemble(config, data, fold, fitted, detectors)
            test.add(fold, model, fitted)
    if test:
        model = _completed(model, data, fitted)
        model = with_untrained_levels(data.start, model) if data.start else model
        model.save(folder / "model")
        write_results(config, data, fitted[data.heads[0]], test.rows, test.planted, model, page)


class _Test:
    """Gathers the folds' predictions for their held-out lists, and for errors that are planted in those."""

    def __init__(self, config: Config, data: RunData, folder: Path) -> None:
        self.config, self.data, self.planted = config, data, PlantedTest()
        ends = [data.dataset.lists_of(shards).stop for shards in data.folds[0].examples.shard_ranges]
        self.rows = {}
        for level in data.selections:
            measured = np.any([data.measured(fold, level) for fold in data.folds], axis=0)
            self.rows[level] = HeldOut(data.dataset, measured, ends, scratch(folder) / level)

    def add(self, fold: Fold, model: Model, fitted: FittedHeads) -> None:
        """Predict each list with the head that scoring would choose for it."""
        data = self.data
        indices = [data.heads.index(head) for head in fitted]
        head_of = np.where(np.isin(data.head_of, indices), data.head_of, 0)
        for split in dict.fromkeys(data.measured_on.values()):
            for index, (head, models) in zip(indices, fitted.items(), strict=True):
                tasks = {level: models[level].task for level in self.rows if data.measured_on[level] == split}
                self._predict(model.heads[head.name], tasks, getattr(fold.split, split) & (head_of == index))
        if SENTENCE.name in self.rows:
            self._plant(model, data.measured(fold, SENTENCE.name))

    def _predict(self, head: Head, tasks: Mapping, lists: np.ndarray) -> None:
        for part in self.data.parts:
            for batches in predictions(head, part, tasks, lists):
                for level, batch in batches.items():
                    self.rows[level].add(batch)

    def _plant(self, model: Model, lists: np.ndarray) -> None:
        dataset, seed = self.data.dataset, self.config.seed
        words = most_words(model) // (self.config.data.folds or 1) // len(self.data.parts)
        for part in self.data.parts:
            estimator = Estimator(model, dataset.device, checker=part.checker)
            self.planted.add(estimator, dataset, dataset.sample(lists & part.lists, words, seed), seed)


def _fit_heads(config: Config, data: RunData, fold: Fold, folder: Path) -> FittedHeads:
    """Fit a fold's heads, and say what came of it."""
    start = time.perf_counter()
    heads = fit_heads(config, fold, data.heads_in(fold), folder)
    notes = (
        f"{LEVELS[level].noun}s: {len(fitted.predictor.features)} features {fitted.learned.note}".strip()
        for level, fitted in heads[data.heads[0]].items()
    )
    say(
        f"{fold.name or 'model'}, {fold.split.train.sum():,} training sentences, "
        f"{time.perf_counter() - start:.1f} s; {'; '.join(notes)}; "
        f"heads: {', '.join(head.name for head in heads)}",
        style="dim",
    )
    return heads


def _assemble(
    config: Config, data: RunData, fold: Fold, fitted: FittedHeads, detectors: Mapping[str, Predictor]
) -> Model:
    """Put a fold's fitted parts together as a model that can score."""
    heads = {
        head.name: Head(
            head.inputs, {level: models[level].predictor for level in models}, detectors=detectors
        )
        for head, models in fitted.items()
    }
    correctness = {level: model.correctness for level, model in fitted[data.heads[0]].items()}
    measures = [definition["measure"] for definition in correctness.values()]
    used, plan = set().union(*(head.used for head in heads.values())), fold.examples.plan
    has_resources = "resources" in used or any(map(needs_aligner, measures))
    resources = plan.resource_sets[0].make() if has_resources else Resources()
    sources = np.concatenate([fingerprints(shard.batch()) for shard in data.dataset.shards])
    first_corpus = data.parts[0].corpus.settings
    return Model(
        data.tokenizer,
        data.top,
        correctness,
        data.inputs,
        heads,
        replace(resources, encoder=plan.encoder if "encoder" in used else None, network=plan.network),
        data.dataset.nist_weights if "nist" in measures else None,
        trained_on=np.unique(sources[fold.split.train]),
        systems=system_names(first_corpus.files()["train"].systems),
        languages=data.languages,
    )


def _completed(model: Model, data: RunData, fitted: FittedHeads) -> Model:
    """Add what only the saved model needs: each head's ranker, and its validation sentences."""
    heads = dict(model.heads)
    for head, models in fitted.items():
        if sentence := models.get(SENTENCE.name):
            validation = validation_of(heads[head.name], data, sentence.task, sentence.learned.without_blocks)
            ranker = fit_ranker(sentence.spec) if head.reads_lists else None
            heads[head.name] = replace(heads[head.name], validation=validation, ranker=ranker)
    return replace(model, heads=heads)
