"""`cemt score`."""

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


def score(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    all: Annotated[
        bool,
        Option("--all", help="Score every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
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
    """Give each translation and word its probability: JSON Lines, or the format of --output's ending."""
    from cemt.apps.records import need_word_probabilities, scored, table_columns
    from cemt.console import track
    from cemt.estimator import load
    from cemt.ops.launch import in_turn
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    all = all or bool(files.other_systems)
    written = format_of(output, *WRITERS, *([] if all else ["html"]))  # The page shows first hypotheses.
    estimator = load(
        model,
        device,
        head,
        source_language=source_language,
        target_language=target_language,
        ignore=ignore or (),
    )
    with opened(output, [model, *files.paths], written) as out:
        batches = estimator.read(files) if out.isatty() else track("Scoring", estimator.read(files))
        if written == "html":
            from cemt.apps.highlighting import annotated
            from cemt.report.highlight import page

            need_word_probabilities(estimator)
            out.writelines(page(estimator, (annotated(estimator, batch, None) for batch in batches)))
        else:
            found = in_turn(lambda batch: scored(estimator, batch, all), batches)
            WRITERS[written](found, out, table_columns(estimator))
    estimator.notices.finish()
