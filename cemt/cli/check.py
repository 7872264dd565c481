"""`cemt check`."""

from typing import Annotated

from typer import Exit, Option

from cemt.cli.options import (
    Columns,
    Encoding,
    Format,
    Hypotheses,
    Ignore,
    Nbest,
    Output,
    Plugins,
    Source,
    SourceLanguage,
    Subwords,
    TargetLanguage,
    files_of,
)
from cemt.cli.output import opened
from cemt.endings import format_of

_CRITICAL = 3  # the exit status; 1 is for bad input, and 2 for bad options


def check(
    source: Source = None,
    hypotheses: Hypotheses = None,
    source_language: SourceLanguage = None,
    target_language: TargetLanguage = None,
    ignore: Ignore = None,
    all: Annotated[
        bool,
        Option("--all", help="Check every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    format: Format = None,
    columns: Columns = None,
    subwords: Subwords = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    plugins: Plugins = None,
    output: Output = None,
) -> None:
    """Find broken translations by rule, with no model. The exit status is 3 if a finding is critical."""
    from cemt.apps.checking import CheckRun
    from cemt.apps.records import UNSCORED_COLUMNS
    from cemt.checks import Checker
    from cemt.console import say, track
    from cemt.corpus.reading import read_lists
    from cemt.report.reasons import listing
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, None, nbest, columns, subwords)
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
