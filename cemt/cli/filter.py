"""`cemt filter`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.options import (
    Columns,
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Ignore,
    Nbest,
    Output,
    Plugins,
    Source,
    SourceLanguage,
    Subwords,
    TargetLanguage,
    Top,
    files_of,
    opened,
)
from cemt.endings import format_of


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
    source_language: SourceLanguage = None,
    target_language: TargetLanguage = None,
    ignore: Ignore = None,
    head: Head = None,
    format: Format = None,
    columns: Columns = None,
    subwords: Subwords = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    plugins: Plugins = None,
    output: Output = None,
) -> None:
    """Accept each translation, or send it to a person: the records of `score`, with "accept"."""
    from cemt.apps.filtering import Filter
    from cemt.apps.records import table_columns
    from cemt.console import say, track
    from cemt.estimator import load
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    written = format_of(output, *([table.value] if table else WRITERS))
    estimator = load(
        model,
        device,
        head,
        source_language=source_language,
        target_language=target_language,
        ignore=ignore or (),
    )
    rule = Filter(estimator, threshold, precision, least, all or bool(files.other_systems))
    with opened(output, [model, *files.paths], written) as out:
        batches = estimator.read(files)
        decided = rule.decide(batches if out.isatty() else track("Scoring", batches))
        WRITERS[written](decided, out, table_columns(estimator, "accept"))
    estimator.notices.finish()
    say(str(rule.summary))
