"""`cemt check`."""

import sys
from dataclasses import replace
from typing import Annotated

from typer import Argument, Exit, Option

from cemt.cli import options
from cemt.cli.output import FAILED


def check(
    more: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="The same as --hypotheses, as a Git hook gives them."),
    ] = None,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    all: Annotated[
        bool,
        Option("--all", help="Check every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    listed: Annotated[
        bool,
        Option(
            "--list", help="Without --output, list the findings as on a terminal, also in a pipe or a log."
        ),
    ] = False,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    shard: options.ShardOfInput = None,
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Find broken translations by rule, with no model. The exit status is 3 if a finding is critical."""
    from cemt.apps.checking import CheckRun
    from cemt.apps.records import UNSCORED_COLUMNS
    from cemt.checks import Checker
    from cemt.cli.results import RecordOutput
    from cemt.console import say
    from cemt.corpus.reading import read_lists
    from cemt.corpus.sharding import sentence_ids
    from cemt.report.findings import listing
    from cemt.report.writers import WRITERS

    checker = Checker.named(source_language, target_language, ignore or ())
    hypotheses = [*(hypotheses or ()), *(more or ())]
    files = options.files_of(hypotheses, source, None, format, encoding, None, nbest, columns, subwords)
    files = replace(files, languages=checker.given)
    run = CheckRun(checker, all or bool(files.other_systems))
    results = RecordOutput(files, output, list(WRITERS), shard)
    records = run.records(read_lists(files), sentence_ids(files, results.shard))
    if output is None and (listed or sys.stdout.isatty()):
        sys.stdout.buffer.writelines(map(listing, records))
        sys.stdout.buffer.flush()
    else:
        results.write("Checking", records, UNSCORED_COLUMNS)
    for notice in run.notices:
        say(notice, "yellow")
    say(str(run))
    if run.critical:
        raise Exit(FAILED)
