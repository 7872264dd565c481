"""A level's table of predictions: each row's output, its label, and the decisions at the two thresholds."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from cemt.labels import Threshold, is_correct
from cemt.levels import LEVELS
from cemt.metrics import best_mcc_threshold, best_threshold
from cemt.models import Predictor, Validation
from cemt.report.writers import write_parquet

_LARGEST_THRESHOLD = 1e30  # It stands for infinity, which JSON cannot hold.


def row_keys(level: str) -> list[str]:
    """Return the names of the columns that identify a row of a level."""
    return ["id", "rank", "position"] if LEVELS[level].has_tags else ["id", "rank"]


def with_thresholds(predictor: Predictor, outputs: np.ndarray, labels: np.ndarray) -> Predictor:
    """Return the predictor with the thresholds that are best on these validation rows, by CER and by MCC."""
    rows = torch.from_numpy(predictor.confidence(outputs)), torch.from_numpy(labels)
    thresholds = [best_threshold(*rows), best_mcc_threshold(*rows)]
    accept_above, ok_above = np.clip(thresholds, -_LARGEST_THRESHOLD, _LARGEST_THRESHOLD).tolist()
    return replace(predictor, accept_above=accept_above, ok_above=ok_above)


def prediction_rows(
    predictor: Predictor,
    outputs: np.ndarray,
    keys: Mapping[str, np.ndarray],
    lists: np.ndarray,
    values: np.ndarray,
    threshold: Threshold | None,
    critical: np.ndarray,
) -> pa.RecordBatch:
    """Build the table of predictions for some rows of one level.

    Args:
        keys: the level's `row_keys` columns.
        lists: the index of each row's N-best list in the data set.
        values: the results of `label`: tags, or scores that `threshold` turns into labels.
        critical: a mask of the rows that a critical finding covers, which no threshold accepts.
    """
    confidences = np.where(critical, -np.inf, predictor.confidence(outputs))
    return pa.record_batch(
        {name: column.astype(np.int32) for name, column in keys.items()}
        | {"label": is_correct(values, threshold), **({"target": values} if threshold else {})}
        | {predictor.output: outputs, "list": lists, "critical": critical}
        | {"accepted": confidences > predictor.accept_above, "ok": confidences > predictor.ok_above}
    )


def confidence(rows: pa.Table, metrics: Mapping[str, Any]) -> np.ndarray:
    """Return the output column that a level's metrics name, negated if lower is better."""
    outputs = rows[metrics["output"]].to_numpy()
    return -outputs if metrics["lower_is_better"] else outputs


def first_of_each_source(predictor: Predictor, rows: pa.Table, source_ids: np.ndarray) -> Validation:
    """Select the sentences that the bound on precision rests on: one top hypothesis for each source.

    Those with a critical finding are left out, since the filter never accepts them.
    """
    top_rows = np.flatnonzero(rows["rank"].to_numpy() == 0)
    _, firsts = np.unique(source_ids[rows["list"].to_numpy()[top_rows]], return_index=True)
    rows = without_critical(rows.take(top_rows[firsts]))
    return Validation(predictor.confidence(rows[predictor.output].to_numpy()), rows["label"].to_numpy())


def without_critical(rows: pa.Table) -> pa.Table:
    """Return the rows that no critical finding covers."""
    return rows.filter(~rows["critical"].to_numpy())


def write_predictions(path: Path, tables: Iterable[pa.Table]) -> None:
    """Write a level's predictions as one Parquet file, without the columns that only cemt needs."""
    with path.open("wb") as out:
        write_parquet((table.drop_columns(["list", "critical"]) for table in tables), out)
