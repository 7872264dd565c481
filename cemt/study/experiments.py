"""Running the paper's experiments over the folds. Test rows stream into tallies, and none is kept."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cemt.console import say
from cemt.errors import InputError
from cemt.metrics.tally import Tally
from cemt.report.study import show_study
from cemt.study.paper import APPENDICES, FIGURES, POOLED_ROW, TABLES, Entry, Paper, Row
from cemt.training.config import Config
from cemt.training.config.model import DirectConfig
from cemt.training.data import Fold, RunData
from cemt.training.fit import Fitted, fit_all
from cemt.training.lightning.devices import rank
from cemt.training.lightning.loggers import log_images
from cemt.training.lightning.trainer import Fitter
from cemt.training.results import write_json
from cemt.training.spec import TrainingData


@dataclass
class Cell:
    """What the folds have given one row."""

    tally: Tally | None = None
    choices: Counter[str] = field(default_factory=Counter)
    empty: str | None = None  # A row that one fold cannot fill would not be comparable, and stays empty.

    def describe(self, row: Row, seed: int) -> dict[str, Any]:
        """Return the row as `study.json` has it."""
        figures = self.tally.figures(seed) if self.tally and not self.empty else None
        one_class = figures and not 0 < figures["correct_rate"] < 1
        empty = (
            "The test rows are all of one class, so IROC and NCE are undefined." if one_class else self.empty
        )
        note = ", ".join(choice for choice, _ in self.choices.most_common(2)) + ", …" * (
            len(self.choices) > 2
        )
        return {"name": row.name, "section": row.section, "note": note, "figures": figures, "empty": empty}


def run_study(config: Config, data: RunData, folder: Path) -> None:
    """Fit and test the models of the paper's tables, and report the results. Every rank calls this."""
    if "val" in data.measured_on.values():
        raise InputError(
            "experiment=paper needs labelled test data. Give data.test.references, or no data.test."
        )
    cells: dict[Row, Cell] = defaultdict(Cell)
    for fold in (fold for fold in data.folds if fold.split.test.any()):
        start, paper = time.perf_counter(), Paper(config, data, fold)
        best = _compete(config, paper.entries(), cells, folder)
        best |= _compete(config, paper.follow_ups(best), cells, folder)
        if rank() == 0:
            _test(fold, best, cells)
        say(
            f"study, {fold.name or 'one split'}: {len(best)} rows, {time.perf_counter() - start:.1f} s", "dim"
        )
    if rank() == 0:
        results = _describe(config, data, cells)
        write_json(folder / "study.json", results)
        log_images(config, folder, show_study(results, folder))


def _compete(
    config: Config, candidates: Iterable[Entry], cells: Mapping[Row, Cell], folder: Path
) -> dict[Row, Fitted]:
    """Fit every candidate, and give each row the one with the highest validation IROC."""
    entries, best = list(candidates), {}
    outcomes = fit_all((spec for entry in entries for spec in entry.specs), Fitter(config, folder))
    for entry in entries:
        cell = cells[entry.row]
        results = [outcomes[spec] for spec in entry.specs]
        if fitted := [outcome for outcome in results if isinstance(outcome, Fitted)]:
            best[entry.row] = chosen = max(fitted, key=lambda outcome: outcome.val_iroc)
            picks_a_feature = isinstance(chosen.spec.model, DirectConfig) and len(chosen.spec.features) > 1
            if len(fitted) > 1 or picks_a_feature:
                by_size = chosen.spec.model.is_network
                cell.choices[
                    f"{chosen.spec.hidden} units" if by_size else chosen.predictor.features[-1].name
                ] += 1
        else:
            cell.empty = str(results[0]) if results else entry.empty
    return best


def _test(fold: Fold, best: Mapping[Row, Fitted], cells: Mapping[Row, Cell]) -> None:
    """Add a fold's test rows to each cell's tally, in one pass for all the models that can share them."""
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
                    scores = fitted.predictor.confidence(
                        fitted.predictor(training_data.train_sample.features)
                    )
                    cell.tally = Tally(Tally.edges_of(scores), sources.max() + 1)
                tallies[fitted].append(cell.tally)
        for table in training_data.test():
            row_sources = sources[table.lists]
            for fitted, model_tallies in tallies.items():
                scores = fitted.predictor.confidence(fitted.predictor(table.features))
                judged = (
                    scores,
                    fitted.task.labels(table),
                    scores > fitted.predictor.accept_above,
                    row_sources,
                )
                for tally in model_tallies:
                    tally.update(*judged, probabilities=fitted.predictor.calibration is not None)


def _describe(config: Config, data: RunData, cells: Mapping[Row, Cell]) -> dict[str, Any]:
    """Return the notes, tables and figures, as plain data."""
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
        drawn_cells = {
            row.name: cell for row, cell in cells.items() if row.table == drawn and row.name != POOLED_ROW
        }
        curves = {row: cell.tally.roc() for row, cell in drawn_cells.items() if cell.tally and not cell.empty}
        lines = [{"name": row, "x": x.tolist(), "y": y.tolist()} for row, (x, y) in curves.items() if len(x)]
        figures += (
            [{"name": name, "title": title, "caption": caption, "curves": lines}] if drawn_cells else []
        )
    tested = sum(int(fold.split.test.sum()) for fold in data.folds)
    notes = [
        f"Figures are over all hypotheses of {tested:,} held-out source sentences"
        + (f", pooled over {config.data.folds} folds." if config.data.folds else "."),
        "A rate such as 30% is the share of the training hypotheses that count as correct.",
        "Models and CER's thresholds are chosen on validation data. Intervals are 95%, by source sentence.",
        "The baseline always gives the commoner class. Its IROC is 0.5, and its NCE 0.",
    ]
    if config.study_word_features == "paper":
        notes.append("For words, “all features” are those of the paper's 17 that the input allows.")
    return {"notes": notes, "tables": tables, "figures": figures}
