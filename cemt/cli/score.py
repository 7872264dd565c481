"""`cemt score`."""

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


def score(
    model: ModelFolder,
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
    from cemt.ops.launch import in_turn
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    all = all or bool(files.other_systems)
    output_format = format_of(
        output, *WRITERS, *([] if all else ["html"])
    )  # The page shows first hypotheses.
    estimator = estimator_of(model, device, head, source_language, target_language, ignore)
    with opened(output, [model, *files.paths], output_format) as out:
        batches = with_progress("Scoring", estimator.read(files), out)
        if output_format == "html":
            from cemt.apps.highlighting import annotated
            from cemt.report.highlight import page

            need_word_probabilities(estimator)
            out.writelines(page(estimator, (annotated(estimator, batch, None) for batch in batches)))
        else:
            records = in_turn(lambda batch: scored(estimator, batch, all), batches)
            WRITERS[output_format](records, out, table_columns(estimator))
    estimator.notices.finish()
