"""The end of a run: its figures against the baseline, a few translations, and what to type next."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cemt.console import printable
from cemt.corpus import Files

_DOUBTFUL = 0.5


@dataclass(frozen=True)
class Sample:
    text: str
    p_correct: float | None
    words: Sequence[tuple[int, int, float]]  # start, end and probability


def show_run(metrics: Mapping[str, Any], samples: Sequence[Sample], folder: Path, files: Files) -> None:
    out = Console(markup=False, emoji=False, highlight=False)
    out.print(_table(metrics))
    for level, figures in metrics.items():
        own = figures["correctness"]
        out.print(f"{own['definition']} In training, {own['rate']:.1%} are.", soft_wrap=True)
        if figures.get("correct_rate") in (0, 1):
            out.print(
                f"The test {level}s are all of one class, so IROC and NCE are undefined. Try data.folds=5.",
                soft_wrap=True,
            )
    if samples:
        out.print("\nHeld-out translations, with P(correct) and [doubtful words]:")
    for sample in samples:
        out.print(_marked(sample), soft_wrap=True)
    command = [
        "cemt",
        "score",
        folder / "model",
        *(["--source", files.source] if files.source else []),
        "--hypotheses",
        files.hypotheses,
    ]
    command += [
        *(["--format", files.format] if files.format else []),
        *(["--encoding", files.encoding] if files.encoding != "utf-8" else []),
    ]
    out.print(
        printable(f"\nThe model is saved. To score translations:\n  {shlex.join(map(str, command))}"),
        soft_wrap=True,
    )


def _table(metrics: Mapping[str, Any]) -> Table:
    def cell(value: float, style: str) -> str:
        return "-" if math.isnan(value) else format(value, style)

    table = Table("Test", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in "IROC", "95% interval", "NCE", "CER", "baseline CER":
        table.add_column(title, justify="right")
    for level, figures in metrics.items():
        for name, own in (f"{level}s", figures), ("  top hypotheses", figures["top"]):
            if own["rows"]:
                interval = " to ".join(cell(bound, ".3f") for bound in own["intervals"]["iroc"])
                shares = (cell(own[key], ".1%") for key in ("nce", "cer", "cer_baseline"))
                table.add_row(name, cell(own["iroc"], ".3f"), interval, *shares)
    table.add_row("baseline", "0.500", "", "0.0%", style="dim")
    return table


def _marked(sample: Sample) -> Text:
    line, done = Text("  " if sample.p_correct is None else f"  {sample.p_correct:.2f}  "), 0
    for start, end, p_correct in sample.words:
        if p_correct < _DOUBTFUL:
            line.append(printable(sample.text[done:start])).append(
                f"[{printable(sample.text[start:end])}]", "bold red"
            )
            done = end
    return line.append(printable(sample.text[done:]))
