"""`cemt filter`."""

from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from cemt.cli import options
from cemt.cli.output import FAILED
from cemt.errors import InputError


class Table(StrEnum):
    """The choices of `--table`."""

    csv = "csv"
    tsv = "tsv"


def filter(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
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
    min_accepted: Annotated[
        float | None,
        Option(metavar="SHARE", help="End with the exit status 3 if less than this is accepted."),
    ] = None,
    all: Annotated[
        bool,
        Option("--all", help="Judge every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    table: Annotated[
        Table | None, Option(help="Write a table for a spreadsheet. An --output of that ending implies it.")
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
    shard: options.ShardOfInput = None,
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Accept each translation, or send it to a person: the records of `score`, with "accept"."""
    from cemt.apps.filtering import Filter
    from cemt.apps.records import check_probability, table_columns
    from cemt.cli.results import RecordOutput
    from cemt.console import say
    from cemt.report.writers import WRITERS

    if min_accepted is not None:
        check_probability(min_accepted, "share for --min-accepted")
    if shard and (least is not None or min_accepted is not None):
        raise InputError("--least and --min-accepted are of all sentences together. Leave out --shard.")
    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    results = RecordOutput(files, output, [table.value] if table else list(WRITERS), shard, model)
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    all = all or bool(files.other_systems)
    rule = Filter(estimator, threshold, precision, least, all)
    batches = estimator.read(files, results.shard, all=all)
    results.write("Scoring", rule.decide(batches), table_columns(estimator, "accept"))
    estimator.notices.finish()
    say(str(rule.summary))
    if min_accepted and rule.summary.accepted / max(rule.summary.sentences, 1) < min_accepted:
        say(f"That is less than the {100 * min_accepted:g}% of --min-accepted.", "red")
        raise Exit(FAILED)
