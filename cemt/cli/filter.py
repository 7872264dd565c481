"""`cemt filter`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from cemt.cli.options import (
    Columns,
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Ignore,
    ModelFolder,
    Nbest,
    Output,
    Plugins,
    Source,
    SourceLanguage,
    Subwords,
    TargetLanguage,
    Top,
    estimator_of,
    files_of,
)
from cemt.cli.output import opened, with_progress
from cemt.endings import format_of


class Table(StrEnum):
    """The choices of `--table`."""

    csv = "csv"
    tsv = "tsv"


def filter(
    model: ModelFolder,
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
    from cemt.console import say
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    output_format = format_of(output, *([table.value] if table else WRITERS))
    estimator = estimator_of(model, device, head, source_language, target_language, ignore)
    rule = Filter(estimator, threshold, precision, least, all or bool(files.other_systems))
    with opened(output, [model, *files.paths], output_format) as out:
        decided = rule.decide(with_progress("Scoring", estimator.read(files), out))
        WRITERS[output_format](decided, out, table_columns(estimator, "accept"))
    estimator.notices.finish()
    say(str(rule.summary))
