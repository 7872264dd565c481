"""The end of a run: its figures against the baseline, a few translations, and what to type next."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.table import Table
from rich.text import Text

from cemt.console import printable
from cemt.corpus import Files
from cemt.report.cells import cell, interval, title
from cemt.report.predictions import are_probabilities, notices_of, planted_rows, undefined
from cemt.report.samples import Sample
from cemt.report.tables import new_table, standard_output

_SAMPLES = 4
_QUOTED = {"human": "pearson", "hter": "pearson", "tags": "mcc"}  # as the WMT task reports


def show_metrics(metrics: Mapping[str, Any], remedy: str = "Give more labelled data.") -> None:
    out = standard_output()
    out.print(_table(metrics))
    for level, figures in metrics.items():
        own = figures["correctness"]
        out.print(f"{own['definition']} In training, {own['rate']:.1%} are.", soft_wrap=True)
        if own["measure"] in _QUOTED:
            key = _QUOTED[own["measure"]]
            out.print(f"The {level} model's {title(key)} is {cell(figures, key)}.")
        if not are_probabilities(figures):
            better = "lower" if figures["lower_is_better"] else "higher"
            out.print(
                f"The {level} model gives a score ({better} is better), so it has no NCE.", soft_wrap=True
            )
        if reason := undefined(level, figures):
            out.print(f"{reason} {remedy}", soft_wrap=True)
    if rows := planted_rows(metrics):
        table = new_table("Planted error", "sentences", "found by rule", "accepted")
        for row in rows:
            table.add_row(*row)
        out.print(table)
        out.print("Accepted at the threshold that half of the real translations pass.", soft_wrap=True)
    for notice in notices_of(metrics):
        out.print(printable(notice), style="yellow", soft_wrap=True)


def show_run(metrics: Mapping[str, Any], samples: Sequence[Sample], folder: Path, files: Files) -> None:
    show_metrics(metrics, "Try data.folds=5.")
    out = standard_output()
    if samples:
        shown = (
            ["P(correct)" if are_probabilities(metrics["sentence"]) else "scores"]
            if "sentence" in metrics
            else []
        )
        shown += ["[doubtful words]"] if "word" in metrics else []
        out.print(f"\nHeld-out translations, with {' and '.join(shown)}:")
    step = max(1, len(samples) // _SAMPLES)
    for sample in samples[step // 2 :: step]:
        out.print(_marked(sample), soft_wrap=True)
    command = shlex.join(_score_command(folder, files))
    out.print(
        printable(
            f"\nThe report is {folder / 'report.html'}\n"
            f"The model is saved. Score new translations as in:\n  {command}"
        ),
        soft_wrap=True,
    )


def _score_command(folder: Path, files: Files) -> list[str]:
    """With the options that the training files needed, and capitals in place of the new files' names."""
    names = (
        [f"NEW_SYSTEM_{n + 1}" for n in range(len(files.systems))]
        if files.other_systems
        else ["NEW_TRANSLATIONS"]
    )
    columns = [
        f"{role}={chosen[0]}"
        for role, chosen in files.columns.items()
        if role not in ("reference", "rating", "tags")
    ]
    options = [
        ("--source", files.source and "NEW_SOURCE"),
        *(("--hypotheses", name) for name in names),
        *(("--column", column) for column in columns),
        ("--format", files.format),
        ("--nbest", files.nbest),
        ("--subwords", files.subwords),
        ("--encoding", files.encoding != "utf-8" and files.encoding),
    ]
    return [
        "cemt",
        "score",
        str(folder / "model"),
        *(str(part) for pair in options if pair[1] for part in pair),
    ]


def _table(metrics: Mapping[str, Any]) -> Table:
    table = new_table("Test", "IROC", "95% interval", "NCE", "CER", "baseline CER", "ECE")
    for level, figures in metrics.items():
        for name, own in (f"{level}s", figures), ("  top hypotheses", figures["top"]):
            if own["rows"] and (own is figures or own["rows"] < figures["rows"]):
                shares = (cell(own, key) for key in ("nce", "cer", "cer_baseline", "ece"))
                table.add_row(name, cell(own, "iroc"), interval(own, "iroc"), *shares)
    table.add_row("baseline", "0.500", "", "0.0%", style="dim")
    return table


def _marked(sample: Sample) -> Text:
    line = Text(f"  {sample.sentence}  " if sample.sentence else "  ")
    for text, word in sample.pieces():
        if word and not word.ok:
            line.append(f"[{printable(text)}]", "bold red")
        else:
            line.append(printable(text))
    return line.append(f"  ← {sample.reasons}", "dim") if sample.reasons else line
