"""One run: fit each fold and level, test, and write the folder."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cemt.console import say
from cemt.errors import InputError
from cemt.evaluation.held_out import HeldOut
from cemt.models import Head, Model
from cemt.models.origin import fingerprints, system_names
from cemt.report.study import show_study
from cemt.resources import Resources
from cemt.training.config import Config
from cemt.training.data import Fold, RunData, prepare
from cemt.training.filling import fill_with_ranks
from cemt.training.fit import Fitted, fit_heads
from cemt.training.folder import scratch
from cemt.training.heads import View
from cemt.training.public import with_files
from cemt.training.ranker import fit_ranker
from cemt.training.results import conclude, write_json
from cemt.training.study import study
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
    ends = [data.dataset.lists_of(shards).stop for shards in examples.stretches]
    tested = {
        level: HeldOut(data.dataset, examples.whole, ends, scratch(folder) / level)
        for level in data.selections
    }
    for fold in data.folds:
        fitted = _fit_heads(config, data, fold, folder)
        places = [data.views.index(view) for view in fitted]
        answers = np.where(np.isin(data.head_of, places), data.head_of, 0)
        for place, (view, levels) in zip(places, fitted.items(), strict=True):
            tasks = {level: levels[level].task for level in tested}
            for rows in predictions(_head(view, levels), tasks, fold.split.test & (answers == place)):
                for level, part in rows.items():
                    tested[level].add(part)
    model = _assemble(config, data, fitted)
    model.save(folder / "model")
    return conclude(config, data, fitted[data.views[0]], tested, model, folder / page)


def _fit_heads(config: Config, data: RunData, fold: Fold, folder: Path) -> dict[View, dict[str, Fitted]]:
    start, richest = time.perf_counter(), data.views[0]
    heads = fit_heads(config, fold, data.views_in(fold), folder)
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


def _head(view: View, levels: Mapping[str, Fitted]) -> Head:
    return Head(view.inputs, {level: fitted.predictor for level, fitted in levels.items()})


def _assemble(config: Config, data: RunData, fitted: Mapping[View, Mapping[str, Fitted]]) -> Model:
    heads = {}
    for view, levels in fitted.items():
        head = _head(view, levels)
        if sentence := levels.get("sentence"):
            ranker = fit_ranker(sentence.design) if view.reads_lists else None
            head = replace(head, validation=validation_of(head, sentence.task), ranker=ranker)
        heads[view.name] = head
    used, plan = set().union(*(head.used for head in heads.values())), data.folds[-1].examples.plan
    resources = plan.recipes[0].make() if "resources" in used else Resources()
    resources = replace(resources, encoder=plan.encoder if "encoder" in used else None)
    correctness = {level: own.correctness for level, own in fitted[data.views[0]].items()}
    by_nist = any(own["measure"] == "nist" for own in correctness.values())
    nist = data.dataset.nist_weights if by_nist else None
    sources = np.concatenate([fingerprints(shard.batch()) for shard in data.dataset.shards])
    return Model(
        config.data.tokenizer,
        config.data.top,
        correctness,
        data.inputs,
        heads,
        resources,
        nist,
        trained_on=np.unique(sources[data.folds[-1].split.train]),
        systems=system_names(config.data.files()["train"].systems),
    )
