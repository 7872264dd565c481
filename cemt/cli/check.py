"""`cemt check`."""

from typing import Annotated

from typer import Exit, Option

from cemt.cli import options
from cemt.cli.output import opened
from cemt.endings import format_of

_CRITICAL = 3  # the exit status; 1 is for bad input, and 2 for bad options


def check(
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    all: Annotated[
        bool,
        Option("--all", help="Check every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Find broken translations by rule, with no model. The exit status is 3 if a finding is critical."""
    from cemt.apps.checking import CheckRun
    from cemt.apps.records import UNSCORED_COLUMNS
    from cemt.checks import Checker
    from cemt.console import say, track
    from cemt.corpus.reading import read_lists
    from cemt.report.findings import listing
    from cemt.report.writers import WRITERS

    files = options.files_of(hypotheses, source, None, format, encoding, None, nbest, columns, subwords)
    output_format = format_of(output, *WRITERS)
    run = CheckRun(
        Checker.named(source_language, target_language, ignore or ()), all or bool(files.other_systems)
    )
    with opened(output, files.paths, output_format) as out:
        if out.isatty():
            out.writelines(map(listing, run.records(read_lists(files))))
        else:
            records = run.records(track("Checking", read_lists(files)))
            WRITERS[output_format](records, out, UNSCORED_COLUMNS)
    for notice in run.notices:
        say(notice, "yellow")
    say(str(run))
    if run.critical:
        raise Exit(_CRITICAL)
