"""The end of a run: measure its test rows, and write and show the results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cemt.console import progress
from cemt.files import whole
from cemt.metrics import summarise
from cemt.models import Model
from cemt.report.plots import encode
from cemt.report.predictions import are_probabilities, confidence
from cemt.report.run import plot_level, run_page
from cemt.report.samples import Sample
from cemt.report.tensorboard import log_run
from cemt.report.terminal import show_run
from cemt.training.config import Config
from cemt.training.data import RunData
from cemt.training.fit import Fitted
from cemt.training.samples import choose_samples


def conclude(
    config: Config,
    data: RunData,
    final: Mapping[str, Fitted],
    tested: Mapping[str, Sequence[pa.RecordBatch]],
    model: Model,
    page: Path,
) -> dict[str, Any]:
    """Write all but the model, and return the metrics. `final` and `tested` go by level."""
    folder = page.parent
    with progress("Measuring"):
        predictions = {level: _predictions(parts, data) for level, parts in tested.items()}
        metrics = {
            level: _measure(table, data, final[level], config.seed) for level, table in predictions.items()
        }
    with progress("Writing the report"):
        with whole(folder / "predictions") as temporary:
            temporary.mkdir()
            for level, table in predictions.items():
                pq.write_table(table.drop_columns("list"), temporary / f"{level}.parquet")
        samples = choose_samples(data.dataset, model.tokenizer, predictions, metrics)
        _report(asdict(config), final, predictions, metrics, samples, page)
    write_json(folder / "metrics.json", metrics)
    files = config.data.files()
    show_run(metrics, samples, folder, files.get("test") or files["train"])
    return metrics


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    with whole(path) as temporary:
        temporary.write_bytes(orjson.dumps(content, option=options))


def _predictions(parts: Sequence[pa.RecordBatch], data: RunData) -> pa.Table:
    """The rows in the file's order. `source_id` is the first tested `id` with the same source sentence."""
    table = pa.Table.from_batches(parts).sort_by("id")
    sources = data.dataset.source_ids[table["list"].to_numpy()]
    first = np.full(len(data.dataset), np.iinfo(np.int32).max, np.int32)
    np.minimum.at(first, sources, table["id"].to_numpy())
    return table.append_column("source_id", pa.array(first[sources]))


def _measure(table: pa.Table, data: RunData, fitted: Fitted, seed: int) -> dict[str, Any]:
    output = {"output": fitted.predictor.output, "lower_is_better": fitted.predictor.lower_is_better}

    def figures(rows: pa.Table) -> dict[str, Any]:
        labels, accepted, sources = (rows[name].to_numpy() for name in ("label", "accepted", "source_id"))
        # The targets turn with the scores, so that the correlations are those of the saved columns.
        sign = -1 if output["lower_is_better"] else 1
        targets = sign * rows["target"].to_numpy() if "target" in rows.column_names else None
        scores, probabilities = confidence(rows, output), are_probabilities(output)
        return summarise(scores, labels, accepted, sources, targets, seed, probabilities=probabilities)

    left_out = data.selections[fitted.task.level].left_out | dict.fromkeys(
        fitted.constant, "constant in the training data"
    )
    return figures(table) | {
        "top": figures(table.filter(pc.equal(table["rank"], 0))),
        **output,
        "correctness": fitted.correctness,
        "features": [feature.name for feature in fitted.predictor.features],
        "importance": fitted.importance,
        "left_out": left_out,
    }


def _report(
    settings: Mapping[str, Any],
    final: Mapping[str, Fitted],
    predictions: Mapping[str, pa.Table],
    metrics: Mapping[str, Any],
    samples: Sequence[Sample],
    page: Path,
) -> None:
    plots = {level: plot_level(table, metrics[level]) for level, table in predictions.items()}
    features = {level: fitted.predictor.features for level, fitted in final.items()}
    with whole(page) as temporary:
        temporary.write_bytes(
            run_page(page.parent.resolve().name, metrics, plots, features, samples, settings)
        )
    images = {
        f"{kind}/{level}": encode(figure, "png")
        for level, own in plots.items()
        for kind, figure in own.items()
        if kind != "risk"
    }
    log_run(page.parent / "tensorboard", settings, metrics, images)
