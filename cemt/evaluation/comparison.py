"""Comparing runs: each is tested against the first, by a paired bootstrap over source sentences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cemt.errors import InputError
from cemt.evaluation.predictions import confidence, row_keys
from cemt.levels import LEVELS
from cemt.metrics import Tally
from cemt.report.comparison import COMPARED_FIGURES, ComparedRun, Run, names_of
from cemt.report.notices import are_probabilities, why_undefined


def compare(runs: Sequence[Run], top: bool = False, seed: int = 0) -> dict[str, list[ComparedRun]]:
    """Compare, for each level, the runs that have it. With `top`, only top hypotheses count."""
    runs_by_name = dict(zip(names_of(runs), runs, strict=True))
    comparison = {}
    for level in LEVELS:
        if with_level := {name: run for name, run in runs_by_name.items() if level in run.metrics}:
            comparison[level] = _compare_level(with_level, level, top, seed)
    return comparison


def _compare_level(runs: Mapping[str, Run], level: str, top: bool, seed: int) -> list[ComparedRun]:
    """Test each run against the first, whose predictions alone stay in memory."""
    compared: list[ComparedRun] = []
    for name, run in runs.items():
        metrics = run.metrics[level]
        figures = metrics["top"] if top else metrics
        rows = _read_predictions(run, level, top)
        unpaired, differences = None, {}
        if not compared:
            first_rows = rows
            first_tally = tally = _tally(rows, metrics, rows)
        elif unpaired := _why_unpaired(rows, first_rows, level, metrics):
            tally = _tally(rows, metrics, rows)
        else:
            tally = _tally(rows, metrics, first_rows)
            differences = _differences(tally, first_tally, figures, compared[0].figures, seed)
        note = " ".join(filter(None, [unpaired, why_undefined(level, figures)]))
        compared.append(ComparedRun(name, metrics, figures, tally.roc(), differences, note or None))
    return compared


def _differences(
    tally: Tally, first_tally: Tally, figures: Mapping[str, Any], first_figures: Mapping[str, Any], seed: int
) -> dict[str, dict[str, Any]]:
    """Return, for each figure that both runs have, its `difference` with an `interval` and a `p`."""
    differences = {
        key: figures[key] - first_figures[key]
        for key in COMPARED_FIGURES
        if figures.get(key) is not None and first_figures.get(key) is not None
    }
    tests = tally.against(first_tally, seed, differences.get("iroc"))
    return {key: tests[key] | {"difference": value} for key, value in differences.items() if key in tests}


def _read_predictions(run: Run, level: str, top: bool) -> pa.Table:
    path = run.folder / "predictions" / f"{level}.parquet"
    columns = [*row_keys(level), "label", run.metrics[level]["output"], "accepted", "source_id"]
    try:
        with pq.ParquetFile(path) as file:
            rows = file.read(columns).select(columns)
    except (OSError, KeyError, pa.ArrowException):
        raise InputError(f"{path} is missing or damaged. Train that run again, or leave it out.") from None
    return rows.filter(rows["rank"].to_numpy() == 0) if top else rows


def _tally(rows: pa.Table, metrics: Mapping[str, Any], grouped_as: pa.Table) -> Tally:
    """Tally the rows by the sources of `grouped_as`, so that paired runs get the same resamples."""
    scores = confidence(rows, metrics)
    sources = grouped_as["source_id"].to_numpy()
    numbers = np.cumsum(np.bincount(sources, minlength=1) > 0)  # The sources that occur count from 1.
    tally = Tally(Tally.edges_of(scores), int(numbers[-1]))
    labels, accepted = rows["label"].to_numpy(), rows["accepted"].to_numpy()
    tally.update(scores, labels, accepted, numbers[sources] - 1, are_probabilities(metrics))
    return tally


def _why_unpaired(rows: pa.Table, first_rows: pa.Table, level: str, metrics: Mapping[str, Any]) -> str | None:
    if not all(rows[key].equals(first_rows[key]) for key in row_keys(level)):
        return (
            f"Not paired, as its test {LEVELS[level].noun}s are not the first run's. "
            "Give the runs one data.test, or data.folds."
        )
    if not rows["label"].equals(first_rows["label"]):
        return f"Not paired, as its labels are not the first run's. {metrics['correctness']['definition']}"
    return None
