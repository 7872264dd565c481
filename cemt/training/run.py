"""One run: fit each fold and level, test, and write the folder."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cemt.console import say
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.planted import MOST_WORDS, PlantedTest
from cemt.models import Head, Model, Predictor
from cemt.models.origin import fingerprints, system_names
from cemt.report.study import show_study
from cemt.resources import Resources
from cemt.study.experiments import study
from cemt.training.config import Config
from cemt.training.data import Fold, RunData, prepare
from cemt.training.detectors import fit_detectors
from cemt.training.extraction_jobs import fill_with_ranks
from cemt.training.fit import Fitted, fit_heads
from cemt.training.folder import scratch
from cemt.training.heads import HeadInputs
from cemt.training.public_data import with_files
from cemt.training.ranker import fit_ranker
from cemt.training.results import conclude, write_json
from cemt.training.testing import predictions, validation_of


def run(config: Config, folder: Path) -> dict[str, Any]:
    """Train and test, write the results into `folder`, and return the metrics."""
    data = prepare(config := with_files(config))
    say(f"{len(data.dataset):,} source sentences; the results go to {folder}")
    fill_with_ranks(config, data)
    if not config.study:
        return _train(config, data, folder, "report.html")
    results = study(config, data, folder)
    write_json(folder / "study.json", results)
    show_study(results, folder)
    try:
        metrics = _train(config, data, folder, "model.html")
    except InputError as error:  # The study stands without it.
        say(f"No model is saved. {error}")
        write_json(folder / "metrics.json", metrics := {})
    return metrics


def _train(config: Config, data: RunData, folder: Path, page: str) -> dict[str, Any]:
    """The config's own model. Each test list is predicted by the head that scoring would choose."""
    examples = data.folds[0].examples
    ends = [data.dataset.lists_of(shards).stop for shards in examples.shard_ranges]
    tested = {
        level: HeldOut(data.dataset, examples.whole, ends, scratch(folder) / level)
        for level in data.selections
    }
    planted = PlantedTest()
    for fold in data.folds:
        fitted = _fit_heads(config, data, fold, folder)
        detectors = fit_detectors(config, data, fold, fitted[data.head_inputs[0]], folder)
        model = _assemble(config, data, fold, fitted, detectors)
        places = [data.head_inputs.index(view) for view in fitted]
        answers = np.where(np.isin(data.head_of, places), data.head_of, 0)
        for place, (view, levels) in zip(places, fitted.items(), strict=True):
            tasks, lists = (
                {level: levels[level].task for level in tested},
                fold.split.test & (answers == place),
            )
            for rows in predictions(model.heads[view.name], data.checker, tasks, lists):
                for level, part in rows.items():
                    tested[level].add(part)
        if "sentence" in tested:
            sample = data.dataset.sample(fold.split.test, MOST_WORDS // (config.data.folds or 1), config.seed)
            planted.add(Estimator(model, data.dataset.device), data.dataset, sample, config.seed)
    model = _completed(model, data, fitted)
    model.save(folder / "model")
    return conclude(config, data, fitted[data.head_inputs[0]], tested, planted, model, folder / page)


def _fit_heads(
    config: Config, data: RunData, fold: Fold, folder: Path
) -> dict[HeadInputs, dict[str, Fitted]]:
    start, richest = time.perf_counter(), data.head_inputs[0]
    heads = fit_heads(config, fold, data.heads_in(fold), folder)
    notes = (
        f"{level}s: {len(own.predictor.features)} features {own.learned.note}".strip()
        for level, own in heads[richest].items()
    )
    say(
        f"{fold.name or 'model'}, {fold.split.train.sum():,} training sentences, "
        f"{time.perf_counter() - start:.1f} s; {'; '.join(notes)}; "
        f"heads: {', '.join(view.name for view in heads)}",
        style="dim",
    )
    return heads


def _assemble(
    config: Config,
    data: RunData,
    fold: Fold,
    fitted: Mapping[HeadInputs, Mapping[str, Fitted]],
    detectors: Mapping[str, Predictor],
) -> Model:
    """A fold's model, which can score."""
    heads = {}
    for view, levels in fitted.items():
        predictors = {level: result.predictor for level, result in levels.items()}
        heads[view.name] = Head(view.inputs, predictors, detectors=detectors)
    used, plan = set().union(*(head.used for head in heads.values())), fold.examples.plan
    resources = plan.resource_sets[0].make() if "resources" in used else Resources()
    resources = replace(resources, encoder=plan.encoder if "encoder" in used else None)
    correctness = {level: result.correctness for level, result in fitted[data.head_inputs[0]].items()}
    by_nist = any(definition["measure"] == "nist" for definition in correctness.values())
    sources = np.concatenate([fingerprints(shard.batch()) for shard in data.dataset.shards])
    return Model(
        config.data.tokenizer,
        config.data.top,
        correctness,
        data.inputs,
        heads,
        resources,
        data.dataset.nist_weights if by_nist else None,
        trained_on=np.unique(sources[fold.split.train]),
        systems=system_names(config.data.files()["train"].systems),
        languages=data.checker.languages,
    )


def _completed(model: Model, data: RunData, fitted: Mapping[HeadInputs, Mapping[str, Fitted]]) -> Model:
    """With what only the saved model needs: each head's ranker, and its held-out sentences."""
    heads = dict(model.heads)
    for view, levels in fitted.items():
        if sentence := levels.get("sentence"):
            validation = validation_of(heads[view.name], data.checker, sentence.task)
            ranker = fit_ranker(sentence.spec) if view.reads_lists else None
            heads[view.name] = replace(heads[view.name], validation=validation, ranker=ranker)
    return replace(model, heads=heads)
