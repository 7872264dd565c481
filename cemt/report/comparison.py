"""Showing a comparison of runs: their names, their validation and test figures, and one ROC figure."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from cemt.console import printable
from cemt.report.cells import Figures, cell, interval, level_title, p_value, title
from cemt.report.notices import is_on_validation
from cemt.report.pages import render
from cemt.report.plots import encode, roc_panels
from cemt.report.tables import Footnotes, new_table, standard_output

COMPARED_FIGURES = ("iroc", "nce", "cer")
_VALIDATION_FIGURES = ("loss", "iroc", "nce")
_LONGEST_NAME = 80  # characters
_SETTINGS_WITHOUT_EFFECT = {"cache_dir"}
_CHOOSE_ON_VALIDATION = (
    "Choose a run by its validation figures, so that its test figures stay a fair estimate. "
    "Losses compare only between runs with the same labels and kind of output."
)
_NO_TEST_LABELS = "Its test set has no labels, so these figures are on validation data."


@dataclass(frozen=True)
class Run:
    """What a finished run left in its folder."""

    folder: Path
    settings: Mapping[str, Any]  # by dotted key
    metrics: Mapping[str, Any]  # by level


@dataclass(frozen=True)
class ComparedRun:
    """One level of one run, beside the first run that has the level."""

    name: str
    metrics: Mapping[str, Any]  # the level's part of metrics.json
    figures: Figures  # those that are compared: of all hypotheses, or of the top ones
    roc: tuple[np.ndarray, np.ndarray]
    differences: Mapping[str, Any]  # from the first run, by figure: `difference`, `interval` and `p`
    warning: str | None  # why the run has no differences or no figures

    @property
    def note(self) -> str:
        """All that a reader of the run's row should know; it may be empty."""
        blind = _NO_TEST_LABELS if is_on_validation(self.metrics) else None
        return " ".join(filter(None, [blind, self.warning]))


Comparison = Mapping[str, Sequence[ComparedRun]]  # by level


def names_of(runs: Sequence[Run]) -> list[str]:
    """Name each run by the settings that differ, or by its folder if those are too many or too few."""
    keys = _differing_keys(runs)
    names = [" ".join(f"{key}={run.settings[key]}" for key in keys if key in run.settings) for run in runs]
    counts = Counter(names)
    folders = [run.folder.resolve() for run in runs]
    common_parent = os.path.commonpath([folder.parent for folder in folders])
    paths = [str(folder.relative_to(common_parent)) for folder in folders]
    if max(map(len, names)) > _LONGEST_NAME:
        return paths
    return [
        path if not name else name if counts[name] == 1 else f"{name} ({path})"
        for name, path in zip(names, paths, strict=True)
    ]


def _differing_keys(runs: Sequence[Run]) -> list[str]:
    """Return the keys that have different values, among the runs that have them."""
    return [
        key
        for key in dict.fromkeys(key for run in runs for key in run.settings)
        if key not in _SETTINGS_WITHOUT_EFFECT
        and len({str(run.settings[key]) for run in runs if key in run.settings}) > 1
    ]


def _has_validation_figures(comparison: Comparison) -> bool:
    """Runs of older versions have none."""
    return any(run.metrics.get("validation") for runs in comparison.values() for run in runs)


def comparison_file(runs: Sequence[Run], comparison: Comparison, top: bool, format: str) -> bytes:
    """Render the page if the format is `html`, and otherwise the ROC figure alone."""
    figure = roc_panels(
        {
            level_title(level): {run.name: run.roc for run in compared if len(run.roc[0])}
            for level, compared in comparison.items()
        }
    )
    if format != "html":
        return encode(figure, format, crop=True)
    return render(
        "compare",
        levels=comparison,
        top=top,
        figure=encode(figure, "svg", crop=True),
        folders=dict(zip(names_of(runs), (run.folder for run in runs), strict=True)),
        compared_figures=COMPARED_FIGURES,
        validation_figures=_VALIDATION_FIGURES if _has_validation_figures(comparison) else (),
        choose_on_validation=_CHOOSE_ON_VALIDATION,
    )


def show_comparison(comparison: Comparison, top: bool) -> None:
    """Print the runs' validation figures, and then their test figures with the tests of significance."""
    out = standard_output()
    if _has_validation_figures(comparison):
        out.print(_validation_table(comparison))
        out.print(_CHOOSE_ON_VALIDATION, soft_wrap=True)
    footnotes = Footnotes()
    out.print(_test_table(comparison, top, footnotes))
    for line in (
        *footnotes.lines(),
        *(runs[0].metrics["correctness"]["definition"] for runs in comparison.values()),
        "p: two-sided, against the level's first run, by a paired bootstrap over source sentences.",
    ):
        out.print(printable(line), soft_wrap=True)


def _validation_table(comparison: Comparison) -> Table:
    table = new_table("Validation", *map(title, _VALIDATION_FIGURES))
    for level, runs in comparison.items():
        table.add_row(Text(level_title(level), "bold"))
        for run in runs:
            figures = run.metrics.get("validation")
            table.add_row(printable(run.name), *(cell(figures, key) for key in _VALIDATION_FIGURES))
        table.add_section()
    return table


def _test_table(comparison: Comparison, top: bool, footnotes: Footnotes) -> Table:
    heading = f"Test, {'top' if top else 'all'} hypotheses"
    first_title, *titles = (text for key in COMPARED_FIGURES for text in (title(key), "p"))
    table = new_table(heading, first_title, "95% interval", *titles)
    for level, runs in comparison.items():
        table.add_row(Text(level_title(level), "bold"))
        for run in runs:
            iroc, *other_cells = (
                text
                for key in COMPARED_FIGURES
                for text in (cell(run.figures, key), p_value(run.differences.get(key, {}).get("p")))
            )
            name = printable(run.name) + footnotes.mark(run.note)
            table.add_row(name, iroc, interval(run.figures, "iroc"), *other_cells)
        baseline = cell(runs[0].figures, "cer_baseline")
        table.add_row("baseline", "0.500", "", "", "0.0%", "", baseline, style="dim", end_section=True)
    return table
