"""`cemt summary`."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from cemt.cli import options
from cemt.cli.output import FAILED, opened
from cemt.endings import format_of


class Grouping(StrEnum):
    """The choices of `--by`."""

    file = "file"
    document = "document"
    system = "system"


def summary(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    by: Annotated[
        Grouping | None,
        Option(
            help="What a row is; by default, the first that there are several of: systems, files, documents."
        ),
    ] = None,
    min_correct: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="End with the exit status 3 if a row's expected share correct is lower."
        ),
    ] = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    head: options.Head = None,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    top: options.Top = None,
    device: options.Device = "auto",
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Say how much of each file, document or system is likely right: a table on a terminal, and else JSON."""
    from cemt.apps.records import check_probability
    from cemt.apps.summary import summarise
    from cemt.console import say, track
    from cemt.files.json import as_json
    from cemt.report.spreadsheets import write_delimited, write_workbook
    from cemt.report.summary import as_objects, as_table, conclusions, show

    if min_correct is not None:
        check_probability(min_correct, "share for --min-correct")
    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    output_format = format_of(output, "json", "csv", "tsv", "xlsx")
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    with opened(output, [model, *files.paths], output_format) as out:
        batches = track("Scoring", estimator.read(files, all=bool(files.other_systems)))
        grouping, rows = summarise(estimator, files, batches, by and by.value)
        if output_format == "xlsx":
            write_workbook([as_table(rows)], out)
        elif output_format != "json":
            write_delimited([as_table(rows)], out, "," if output_format == "csv" else "\t")
        elif output or not sys.stdout.isatty():
            out.write(as_json(as_objects(rows)))
    if (output and str(output) != "-") or (not output and sys.stdout.isatty()):
        show(grouping, rows)
    estimator.notices.finish()
    say("\n".join([estimator.model.correctness["sentence"]["definition"], *conclusions(rows)]))
    if min_correct and not rows:
        raise Exit(FAILED)
    if low := [row.name for row in rows if row.expected_correct < (min_correct or 0)]:
        say(f"Below --min-correct: {', '.join(low)}.", "red")
        raise Exit(FAILED)
