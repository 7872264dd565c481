"""The summary at the end of a run: its figures, a few translations, and the command to type next."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from cemt.console import printable
from cemt.corpus import Files
from cemt.levels import LEVELS
from cemt.report.cells import cell, interval, level_title, planted_rows, title
from cemt.report.notices import are_probabilities, is_on_validation, notices_of, why_undefined
from cemt.report.samples import MarkedText, Sample
from cemt.report.tables import new_table, standard_output

_SAMPLE_COUNT = 4
# For the measures that the WMT tasks use, the figures that they report.
_WMT_FIGURES = {
    **dict.fromkeys(("human", "hter"), ("pearson", "spearman")),
    **dict.fromkeys(("tags", "source_tags"), ("mcc",)),
}
_LABEL_ROLES = "reference", "rating", "tags", "source_tags"  # columns that scoring does not need


def show_metrics(metrics: Mapping[str, Any], remedy: str = "Give more labelled data.") -> None:
    """Print each level's figures and definition, each corpus' figures, the planted errors and the notices.

    `remedy` follows the message that a level's figures are undefined.
    """
    metrics = {level: metrics[level] for level in LEVELS if level in metrics}
    out = standard_output()
    out.print(_figures_table(metrics))
    for level, figures in metrics.items():
        for line in _explanations(level, figures, remedy):
            out.print(printable(line), soft_wrap=True)
    for level, figures in metrics.items():
        if figures.get("sets"):
            out.print(_corpora_table(level, figures))
    if rows := planted_rows(metrics):
        table = new_table("Planted error", "sentences", "found by rule", "accepted")
        for row in rows:
            table.add_row(*row)
        out.print(table)
        out.print("Accepted at the threshold that half of the real translations pass.", soft_wrap=True)
    for notice in notices_of(metrics):
        out.print(printable(notice), style="yellow", soft_wrap=True)


def show_run(
    metrics: Mapping[str, Any],
    samples: Sequence[Sample],
    folder: Path,
    files: Files,
    plugins: Sequence[str] = (),
) -> None:
    """Print a run's metrics, some of its samples, and how to score new files like `files` with its model."""
    show_metrics(metrics, "Try data.folds=5.")
    out = standard_output()
    losses = (
        f"{figures['validation']['loss']:.4f} for {level_title(level).lower()}"
        for level, figures in metrics.items()
    )
    out.print(f"\nValidation loss, to choose settings by: {', '.join(losses)}.", soft_wrap=True)
    if samples:
        _show_samples(out, metrics, samples)
    command = shlex.join(_score_command(folder, files, plugins))
    out.print(
        printable(
            f"\nThe report is {folder / 'report.html'}\n"
            f"The model is saved. Score new translations as in:\n  {command}"
        ),
        soft_wrap=True,
    )


def _figures_table(metrics: Mapping[str, Any]) -> Table:
    all_on_validation = all(map(is_on_validation, metrics.values()))
    heading = "Validation" if all_on_validation else "Test"
    table = new_table(heading, "IROC", "95% interval", "NCE", "CER", "baseline CER", "ECE")
    for level, of_all in metrics.items():
        name = level_title(level).lower()
        rows = {
            f"{name} (validation)" if is_on_validation(of_all) and not all_on_validation else name: of_all
        }
        if of_all["top"]["rows"] < of_all["rows"]:
            rows["  top hypotheses"] = of_all["top"]
        for name, figures in rows.items():
            if figures["rows"]:
                cells = (cell(figures, key) for key in ("nce", "cer", "cer_baseline", "ece"))
                table.add_row(name, cell(figures, "iroc"), interval(figures, "iroc"), *cells)
    table.add_row("baseline", "0.500", "", "0.0%", style="dim")
    return table


def _corpora_table(level: str, metrics: Mapping[str, Any]) -> Table:
    keys = "nce", "cer", LEVELS[level].headline, "rows"
    table = new_table(f"{level_title(level)} by corpus", "IROC", "95% interval", *map(title, keys))
    for name, figures in metrics["sets"].items():
        cells = (cell(figures, key) for key in keys)
        table.add_row(printable(name), cell(figures, "iroc"), interval(figures, "iroc"), *cells)
    return table


def _explanations(level: str, figures: Mapping[str, Any], remedy: str) -> Iterator[str]:
    """Yield what counts as correct at a level, and what else its row in the table does not say."""
    correctness = figures["correctness"]
    model = f"{LEVELS[level].noun} model"
    yield f"{correctness['definition']} In training, {correctness['rate']:.1%} are."
    if keys := _WMT_FIGURES.get(correctness["measure"]):
        values = ", and its ".join(f"{title(key)} is {cell(figures, key)}" for key in keys)
        yield f"The {model}'s {values}."
    if not are_probabilities(figures):
        better = "lower" if figures["lower_is_better"] else "higher"
        yield f"The {model} gives a score ({better} is better), so it has no NCE."
    if reason := why_undefined(level, figures):
        yield f"{reason} {remedy}"


def _show_samples(out: Console, metrics: Mapping[str, Any], samples: Sequence[Sample]) -> None:
    legend = []
    if "sentence" in metrics:
        legend.append("P(correct)" if are_probabilities(metrics["sentence"]) else "scores")
    if any(LEVELS[level].has_tags for level in metrics):
        legend.append("[doubtful words]")
    with_sources = " under their sources" if any(sample.source for sample in samples) else ""
    out.print(f"\nHeld-out translations{with_sources}, with {' and '.join(legend)}:")
    step = max(1, len(samples) // _SAMPLE_COUNT)
    for sample in samples[step // 2 :: step]:
        start = f"  {sample.sentence}  " if sample.sentence else "  "
        if sample.source:
            out.print(Text(" " * len(start), "dim") + _marked(sample.source), soft_wrap=True)
        line = Text(start) + _marked(sample.translation)
        if sample.findings:
            line.append(f"  ← {sample.findings}", "dim")
        out.print(line, soft_wrap=True)


def _marked(text: MarkedText) -> Text:
    """Return the text with brackets around each word that the model rejects."""
    line = Text()
    for piece, word in text.pieces():
        if word and not word.ok:
            line.append(f"[{printable(piece)}]", "bold red")
        else:
            line.append(printable(piece))
    return line


def _score_command(folder: Path, files: Files, plugins: Sequence[str]) -> list[str]:
    """Build a `cemt score` command with the options that `files` needed, and placeholders for new files."""
    names = (
        [f"NEW_SYSTEM_{n + 1}" for n in range(len(files.systems))]
        if files.other_systems
        else ["NEW_TRANSLATIONS"]
    )
    columns = [f"{role}={chosen[0]}" for role, chosen in files.columns.items() if role not in _LABEL_ROLES]
    options = [
        ("--source", files.source and "NEW_SOURCE"),
        *(("--hypotheses", name) for name in names),
        *(("--column", column) for column in columns),
        ("--format", files.format),
        ("--nbest", files.nbest),
        ("--subwords", files.subwords),
        ("--encoding", files.encoding != "utf-8" and files.encoding),
        *(("--plugin", module) for module in plugins),
    ]
    arguments = (part for option, value in options if value for part in (option, str(value)))
    return ["cemt", "score", str(folder / "model"), *arguments]
