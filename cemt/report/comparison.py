"""Runs side by side, each tested against the first by a paired bootstrap over source sentences."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.metrics import Tally
from cemt.metrics.summary import Points
from cemt.report.predictions import are_probabilities, confidence, undefined

COMPARED = ("iroc", "nce", "cer")
_ROW_KEYS = {"sentence": ["id", "rank"], "word": ["id", "rank", "position"]}
_NO_EFFECT = {"cache_dir"}


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Mapping[str, Any]  # by dotted key
    metrics: Mapping[str, Any]  # by level


@dataclass(frozen=True)
class Row:
    """One level of one run."""

    name: str
    figures: Mapping[str, Any]
    roc: Points
    gaps: Mapping[str, Any] = field(default_factory=dict)  # by figure: `difference`, `interval` and `p`
    note: str | None = None


def differing(runs: Sequence[Run]) -> list[str]:
    """The keys that have different values. One that comes and goes with another's value does not count."""
    keys = [
        key for key in dict.fromkeys(key for run in runs for key in run.settings) if key not in _NO_EFFECT
    ]
    return [key for key in keys if len({str(run.settings[key]) for run in runs if key in run.settings}) > 1]


def names_of(runs: Sequence[Run]) -> list[str]:
    """What differs between the runs, and the folder too where that does not tell them apart."""
    keys = differing(runs)
    names = [" ".join(f"{key}={run.settings[key]}" for key in keys if key in run.settings) for run in runs]
    folders = [run.folder.resolve() for run in runs]
    shared, repeats = os.path.commonpath([folder.parent for folder in folders]), Counter(names)
    places = [str(folder.relative_to(shared)) for folder in folders]
    return [
        place if not name else name if repeats[name] == 1 else f"{name} ({place})"
        for name, place in zip(names, places, strict=True)
    ]


def compare(runs: Sequence[Run], top: bool = False, seed: int = 0) -> dict[str, list[Row]]:
    """For each level, the runs that have it. With `top`, only top hypotheses count."""
    named = dict(zip(names_of(runs), runs, strict=True))
    levels = {level: {name: run for name, run in named.items() if level in run.metrics} for level in LEVELS}
    return {level: _rows(own, level, top, seed) for level, own in levels.items() if own}


def _rows(runs: Mapping[str, Run], level: str, top: bool, seed: int) -> list[Row]:
    """Only the first run's rows stay in memory."""
    rows: list[Row] = []
    for name, run in runs.items():
        metrics, table = run.metrics[level], _load(run, level, top)
        figures, unpaired = metrics["top"] if top else metrics, None
        if not rows:
            first, first_tally = table, _tally(table, metrics, table)
            tally, tests = first_tally, {}
        else:
            unpaired = _why_unpaired(table, first, level, metrics)
            tally = _tally(table, metrics, table if unpaired else first)
            exact = (
                figures["iroc"] - rows[0].figures["iroc"]
                if not (unpaired or undefined(level, figures))
                else None
            )
            tests = {} if unpaired else tally.against(first_tally, seed, exact)
        gaps = {
            key: tests[key] | {"difference": figures[key] - rows[0].figures[key]}
            for key in COMPARED
            if key in tests
        }
        note = " ".join(filter(None, [unpaired, undefined(level, figures)]))
        rows.append(
            Row(name, figures | {"correctness": metrics["correctness"]}, tally.roc(), gaps, note or None)
        )
    return rows


def _load(run: Run, level: str, top: bool) -> pa.Table:
    path = run.folder / "predictions" / f"{level}.parquet"
    columns = [*_ROW_KEYS[level], "label", run.metrics[level]["output"], "accepted", "source_id"]
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(columns).select(columns)
    except (OSError, KeyError, pa.ArrowException):
        raise InputError(f"{path} is missing or damaged. Train that run again, or leave it out.") from None
    return table.filter(table["rank"].to_numpy() == 0) if top else table


def _tally(table: pa.Table, metrics: Mapping[str, Any], grouped_as: pa.Table) -> Tally:
    scores, sources = confidence(table, metrics), grouped_as["source_id"].to_numpy()
    numbers = np.cumsum(np.bincount(sources, minlength=1) > 0)
    tally = Tally(Tally.edges_of(scores), int(numbers[-1]))
    labels, accepted = table["label"].to_numpy(), table["accepted"].to_numpy()
    tally.update(scores, labels, accepted, numbers[sources] - 1, are_probabilities(metrics))
    return tally


def _why_unpaired(table: pa.Table, first: pa.Table, level: str, metrics: Mapping[str, Any]) -> str | None:
    if not all(table[key].equals(first[key]) for key in _ROW_KEYS[level]):
        return (
            f"Not paired, as its test {level}s are not the first run's. "
            "Give the runs one data.test, or data.folds."
        )
    if not table["label"].equals(first["label"]):
        return f"Not paired, as its labels are not the first run's. {metrics['correctness']['definition']}"
    return None
