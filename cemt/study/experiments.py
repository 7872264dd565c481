"""Running the paper's experiments over the folds. Test rows stream into tallies, and none is kept."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cemt.console import say
from cemt.metrics.tally import Tally
from cemt.study.paper import APPENDICES, FIGURES, POOLED_ROW, TABLES, Entry, Paper, Row
from cemt.training.config import NETWORKS, Config
from cemt.training.data import Fold, RunData
from cemt.training.fit import Fitted, fit_all
from cemt.training.spec import TrainingData


@dataclass
class Cell:
    """What the folds have given one row."""

    tally: Tally | None = None
    choices: Counter[str] = field(default_factory=Counter)
    empty: str | None = None  # A row that one fold cannot fill would not be comparable, and stays empty.

    def describe(self, row: Row, seed: int) -> dict[str, Any]:
        figures = self.tally.figures(seed) if self.tally and not self.empty else None
        one_class = figures and not 0 < figures["correct_rate"] < 1
        empty = (
            "The test rows are all of one class, so IROC and NCE are undefined." if one_class else self.empty
        )
        note = ", ".join(choice for choice, _ in self.choices.most_common(2)) + ", …" * (
            len(self.choices) > 2
        )
        return {"name": row.name, "section": row.section, "note": note, "figures": figures, "empty": empty}


def study(config: Config, data: RunData, folder: Path) -> dict[str, Any]:
    """The tables and figures, as plain data."""
    cells: dict[Row, Cell] = defaultdict(Cell)
    for fold in (fold for fold in data.folds if fold.split.test.any()):
        start, paper = time.perf_counter(), Paper(config, data, fold)
        best = _compete(config, paper.entries(), cells, folder)
        best |= _compete(config, paper.follow_ups(best), cells, folder)
        _test(fold, best, cells)
        say(
            f"study, {fold.name or 'one split'}: {len(best)} rows, {time.perf_counter() - start:.1f} s", "dim"
        )
    return _describe(config, data, cells)


def _compete(
    config: Config, given: Iterable[Entry], cells: Mapping[Row, Cell], folder: Path
) -> dict[Row, Fitted]:
    """Fit every candidate, and give each row the one with the highest validation IROC."""
    entries, best = list(given), {}
    outcomes = fit_all(config, (spec for entry in entries for spec in entry.specs), folder)
    for entry in entries:
        cell, own = cells[entry.row], [outcomes[spec] for spec in entry.specs]
        if fitted := [outcome for outcome in own if isinstance(outcome, Fitted)]:
            best[entry.row] = chosen = max(fitted, key=lambda outcome: outcome.val_iroc)
            if len(fitted) > 1 or (chosen.spec.kind == "direct" and len(chosen.spec.features) > 1):
                by_size = chosen.spec.kind in NETWORKS
                cell.choices[
                    f"{chosen.spec.hidden} units" if by_size else chosen.predictor.features[-1].name
                ] += 1
        else:
            cell.empty = str(own[0]) if own else entry.empty
    return best


def _test(fold: Fold, best: Mapping[Row, Fitted], cells: Mapping[Row, Cell]) -> None:
    """One pass over the test rows for all the models that can share them."""
    sources = fold.examples.data.source_ids
    rows: dict[Fitted, list[Row]] = defaultdict(list)
    for row, fitted in best.items():
        rows[fitted].append(row)
    passes: dict[object, list[Fitted]] = defaultdict(list)
    for fitted in rows:
        passes[fitted.task.level, fitted.spec.words].append(fitted)
    for models in passes.values():
        training_data, tallies = TrainingData([fitted.spec for fitted in models]), defaultdict(list)
        for fitted in models:
            for cell in (cells[row] for row in rows[fitted]):
                if cell.tally is None:
                    scores = fitted.predictor.confidence(fitted.predictor(training_data.some_train.features))
                    cell.tally = Tally(Tally.edges_of(scores), sources.max() + 1)
                tallies[fitted].append(cell.tally)
        for table in training_data.test():
            own_sources = sources[table.lists]
            for fitted, own in tallies.items():
                scores = fitted.predictor.confidence(fitted.predictor(table.features))
                judged = (
                    scores,
                    fitted.task.labels(table),
                    scores > fitted.predictor.accept_above,
                    own_sources,
                )
                for tally in own:
                    tally.update(*judged, probabilities=fitted.predictor.calibration is not None)


def _describe(config: Config, data: RunData, cells: Mapping[Row, Cell]) -> dict[str, Any]:
    tables = []
    for name, (title, caption, columns) in (TABLES | APPENDICES).items():
        rows = [cell.describe(row, config.seed) for row, cell in cells.items() if row.table == name]
        if name in APPENDICES:
            rows.sort(key=lambda row: 0 if row["empty"] else -row["figures"]["iroc"])
        table = {
            "name": name,
            "title": title,
            "caption": caption,
            "columns": columns,
            "long": name in APPENDICES,
        }
        tables += [table | {"rows": rows}] if rows else []
    figures = []
    for name, (title, caption, drawn) in FIGURES.items():
        own = {row.name: cell for row, cell in cells.items() if row.table == drawn and row.name != POOLED_ROW}
        curves = {row: cell.tally.roc() for row, cell in own.items() if cell.tally and not cell.empty}
        lines = [{"name": row, "x": x.tolist(), "y": y.tolist()} for row, (x, y) in curves.items() if len(x)]
        figures += [{"name": name, "title": title, "caption": caption, "curves": lines}] if own else []
    tested = sum(int(fold.split.test.sum()) for fold in data.folds)
    notes = [
        f"Figures are over all hypotheses of {tested:,} held-out source sentences"
        + (f", pooled over {config.data.folds} folds." if config.data.folds else "."),
        "A rate such as 30% is the share of the training hypotheses that count as correct.",
        "Models and CER's thresholds are chosen on validation data. Intervals are 95%, by source sentence.",
        "The baseline always gives the commoner class. Its IROC is 0.5, and its NCE 0.",
    ]
    return {"notes": notes, "tables": tables, "figures": figures}
