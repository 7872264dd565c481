"""From a level's outputs and labels to its thresholds, its table of predictions, and its figures."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from matplotlib.figure import Figure

from cemt.labels import Threshold, is_correct
from cemt.metrics import Judged, Summary, best_mcc_threshold, best_threshold
from cemt.models import Predictor, Validation
from cemt.report.predictions import are_probabilities, confidence
from cemt.report.run import plot_level
from cemt.report.writers import write_parquet

_BEYOND = 1e30  # a threshold past every score, which JSON can hold


def with_thresholds(predictor: Predictor, outputs: np.ndarray, labels: np.ndarray) -> Predictor:
    """With those that are best on these validation rows."""
    rows = torch.from_numpy(predictor.confidence(outputs)), torch.from_numpy(labels)
    accept, ok = np.clip([best_threshold(*rows), best_mcc_threshold(*rows)], -_BEYOND, _BEYOND).tolist()
    return replace(predictor, accept_above=accept, ok_above=ok)


def prediction_rows(
    predictor: Predictor,
    outputs: np.ndarray,
    place: Mapping[str, np.ndarray],
    lists: np.ndarray,
    values: np.ndarray,
    threshold: Threshold | None,
    critical: np.ndarray,
) -> pa.RecordBatch:
    """`place` has `id`, `rank` and a word's `position`. `list` is each row's list in the data set.

    `values` are the results of `label`: scores, which the threshold judges, or tags.
    A row that a `critical` finding covers is accepted at no threshold.
    """
    own = np.where(critical, -np.inf, predictor.confidence(outputs))
    return pa.record_batch(
        {name: column.astype(np.int32) for name, column in place.items()}
        | {"label": is_correct(values, threshold), **({"target": values} if threshold else {})}
        | {predictor.output: outputs, "list": lists, "critical": critical}
        | {"accepted": own > predictor.accept_above, "ok": own > predictor.ok_above}
    )


def first_of_each_source(predictor: Predictor, rows: pa.Table, source_ids: np.ndarray) -> Validation:
    """Of a sentence level's `prediction_rows`, those that a bound on precision rests on."""
    tops = np.flatnonzero(rows["rank"].to_numpy() == 0)
    tops = rows.take(tops[np.unique(source_ids[rows["list"].to_numpy()[tops]], return_index=True)[1]])
    tops = tops.filter(~tops["critical"].to_numpy())  # The filter accepts none of those.
    return Validation(predictor.confidence(tops[predictor.output].to_numpy()), tops["label"].to_numpy())


def write_predictions(path: Path, tables: Iterable[pa.Table]) -> None:
    with path.open("wb") as out:
        write_parquet((table.drop_columns(["list", "critical"]) for table in tables), out)


def _summary(tables: Iterable[pa.Table], output: Mapping[str, Any]) -> Summary:
    def judged(rows: pa.Table) -> Judged:
        labels, accepted, sources = (rows[name].to_numpy() for name in ("label", "accepted", "source_id"))
        # The targets turn with the scores, so that the correlations are those of the saved columns.
        sign = -1 if output["lower_is_better"] else 1
        targets = sign * rows["target"].to_numpy() if "target" in rows.column_names else None
        return Judged(confidence(rows, output), labels, accepted, sources, targets, rows["ok"].to_numpy())

    return Summary(lambda: map(judged, tables), probabilities=are_probabilities(output))


def measure(
    rows: Iterable[pa.Table], top: pa.Table, predictor: Predictor, seed: int
) -> tuple[dict[str, Any], dict[str, Figure]]:
    """The figures and plots of all rows, which are read several times, and of the first hypotheses'."""
    output = {"output": predictor.output, "lower_is_better": predictor.lower_is_better}
    of_all, of_top = _summary(rows, output), _summary([top], output)
    figures = of_all.figures(seed)
    curves = {"all hypotheses": of_all.curves()} if figures["rows"] > len(top) else {}
    plots = plot_level(curves | {"top hypotheses": of_top.curves()})
    return figures | {"top": of_top.figures(seed), **output}, plots
