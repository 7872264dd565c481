"""`cemt filter`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.endings import has_ending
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


class Table(StrEnum):
    csv = "csv"
    tsv = "tsv"


def filter(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    threshold: Annotated[
        float | None, Option(metavar="P", help="Accept a probability of at least P.")
    ] = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Accept the most while, with 90% confidence, a share P of them is correct."),
    ] = None,
    least: Annotated[
        int | None, Option(metavar="N", help="Send to review the N least confident of different sources.")
    ] = None,
    all: Annotated[
        bool,
        Option("--all", help="Judge every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    table: Annotated[
        Table | None, Option(help="Write a table for a spreadsheet. An --output of that ending implies it.")
    ] = None,
    head: Head = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    output: Output = None,
) -> None:
    """Accept each translation, or send it to a person: the records of `score`, with "accept"."""
    from cemt.apps.filtering import Filter
    from cemt.console import say, track
    from cemt.estimator import load
    from cemt.report.json_lines import json_lines
    from cemt.report.spreadsheet import write_table

    files = files_of(hypotheses, source, None, format, encoding, top, nbest)
    estimator = load(model, device, head)
    rule = Filter(estimator, threshold, precision, least, all or bool(files.other_systems))
    table = table or next((own for own in Table if has_ending(output, own)), None)
    with opened(output, [model, *files.paths]) as out:
        batches = estimator.read(files)
        decided = rule.decide(batches if out.isatty() else track("Scoring", batches))
        if table:
            write_table(decided, rule.predictor.output, table, out)
        else:
            out.writelines(json_lines(records.drop_columns("source")) for records in decided)
    say(str(rule.summary))
