"""One run: fit each fold and level, test, and write the folder."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from cemt.console import progress, say
from cemt.errors import InputError
from cemt.files import whole
from cemt.metrics import summarise
from cemt.models import Model
from cemt.report.tensorboard import log_run
from cemt.report.terminal import Sample, show_run
from cemt.resources import Resources
from cemt.training.config import Config
from cemt.training.data import RunData, prepare
from cemt.training.fit import Fitted, fit_levels

_SAMPLES = 4


def run(config: Config, folder: Path) -> dict[str, Any]:
    """Train and test, write the results into `folder`, and return the metrics."""
    if config.trainer.accelerator == "gpu" and not torch.cuda.is_available():
        raise InputError(
            "trainer.accelerator is gpu, but torch finds no CUDA GPU. "
            "Check `nvidia-smi`, or use trainer=default."
        )
    data = prepare(config)
    say(f"{len(data.dataset):,} source sentences; the results go to {folder}")
    final: dict[str, Fitted] = {}
    tested: dict[str, list[pa.RecordBatch]] = {level: [] for level in data.selections}
    for fold in data.folds:
        start = time.perf_counter()
        final = fit_levels(config, data, fold, folder)
        for level in tested:
            tested[level] += final[level].predict()
        notes = (
            f"{level}s: {len(own.predictor.features)} features {own.learned.note}".strip()
            for level, own in final.items()
        )
        say(
            f"{fold.name or 'model'}, {fold.split.train.sum():,} training sentences, "
            f"{time.perf_counter() - start:.1f} s; {'; '.join(notes)}",
            style="dim",
        )

    predictions = {level: pa.Table.from_batches(parts).sort_by("id") for level, parts in tested.items()}
    with progress("Measuring"):
        metrics = {
            level: _measure(table, data, final[level], config.seed) for level, table in predictions.items()
        }
    _write(config, data, final, predictions, metrics, folder)
    show_run(
        metrics,
        _samples(config, data, predictions),
        folder,
        config.data.files().get("test") or config.data.files()["train"],
    )
    return metrics


def _measure(table: pa.Table, data: RunData, fitted: Fitted, seed: int) -> dict[str, Any]:
    def figures(rows: pa.Table) -> dict[str, Any]:
        p_correct, labels, accepted, lists = (
            rows[name].to_numpy() for name in ("p_correct", "label", "accepted", "list")
        )
        targets = rows["target"].to_numpy() if "target" in rows.column_names else None
        return summarise(p_correct, labels, accepted, data.dataset.source_ids[lists], targets, seed)

    left_out = data.selections[fitted.task.level].left_out | dict.fromkeys(
        fitted.constant, "constant in the training data"
    )
    return figures(table) | {
        "top": figures(table.filter(pc.equal(table["rank"], 0))),
        "correctness": fitted.correctness,
        "features": [feature.name for feature in fitted.predictor.features],
        "left_out": left_out,
    }


def _write(
    config: Config,
    data: RunData,
    final: dict[str, Fitted],
    predictions: dict[str, pa.Table],
    metrics: dict[str, Any],
    folder: Path,
) -> None:
    predictors = {level: fitted.predictor for level, fitted in final.items()}
    needed = any(
        "resources" in feature.family.needs for own in predictors.values() for feature in own.features
    )
    resources = data.folds[-1].examples.plan.recipes[0].make() if needed else Resources()
    correctness = {level: fitted.correctness for level, fitted in final.items()}
    model = Model(config.data.tokenizer, config.data.top, correctness, data.inputs, predictors, resources)
    by_nist = any(fitted.task.measure == "nist" for fitted in final.values())
    model.save(folder / "model", data.dataset.nist_weights if by_nist else None)
    with whole(folder / "predictions") as temporary:
        temporary.mkdir()
        for level, table in predictions.items():
            pq.write_table(table.drop_columns(["list", "accepted"]), temporary / f"{level}.parquet")
    log_run(folder / "tensorboard", asdict(config), metrics)
    with whole(folder / "metrics.json") as temporary:
        temporary.write_bytes(orjson.dumps(metrics, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _samples(config: Config, data: RunData, predictions: dict[str, pa.Table]) -> list[Sample]:
    """Held-out top hypotheses, from the likelier to the less likely."""
    tops = {level: table.filter(pc.equal(table["rank"], 0)) for level, table in predictions.items()}
    means = next(iter(tops.values())).group_by("list", use_threads=False).aggregate([("p_correct", "mean")])
    ranked = means.sort_by([("p_correct_mean", "descending")])["list"].to_numpy()
    samples = []
    for n in dict.fromkeys(
        ranked[((np.arange(_SAMPLES) + 0.5) / _SAMPLES * len(ranked)).astype(int)] if len(ranked) else []
    ):
        own = {
            level: table.filter(pc.equal(table["list"], n))["p_correct"].to_pylist()
            for level, table in tops.items()
        }
        text = data.dataset.top_text(n)
        starts, ends = config.data.tokenizer.cut(pa.array([text])).spans()
        words = list(zip(starts.tokens.tolist(), ends.tokens.tolist(), own.get("word", []), strict=False))
        samples.append(Sample(text, own.get("sentence", [None])[0], words))
    return samples
