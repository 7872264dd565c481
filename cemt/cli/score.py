"""`cemt score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.options import (
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Nbest,
    Output,
    Source,
    Top,
    files_of,
    opened,
)


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    all: Annotated[
        bool,
        Option("--all", help="Score every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    head: Head = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    output: Output = None,
) -> None:
    """Give each translation and word its probability, as JSON Lines."""
    from cemt.console import track
    from cemt.estimator import load
    from cemt.ops.launch import in_turn
    from cemt.report.json_lines import json_lines

    files = files_of(hypotheses, source, None, format, encoding, top, nbest)
    estimator = load(model, device, head)
    all = all or bool(files.other_systems)
    with opened(output, [model, *files.paths]) as out:
        blocks = in_turn(lambda batch: json_lines(estimator.records(batch, all=all)), estimator.read(files))
        for block in blocks if out.isatty() else track("Scoring", blocks):
            out.write(block)
