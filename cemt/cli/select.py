"""`cemt select`."""

from functools import partial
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


def select(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    recombine: Annotated[
        bool,
        Option("--recombine", help="Build a new sentence from the most confident words of the hypotheses."),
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
    """Pick the best hypothesis of each list, or of several systems: a line a source, or --output's format."""
    import pyarrow.compute as pc

    from cemt.apps.records import table_columns
    from cemt.apps.selection import recombined, recombined_records, selected, selected_records
    from cemt.console import track
    from cemt.estimator import load
    from cemt.files.strings import as_lines
    from cemt.ops.launch import in_turn
    from cemt.report.shown import visible
    from cemt.report.writers import WRITERS

    files = files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    written = format_of(output, "text", *WRITERS)
    estimator = load(
        model,
        device,
        head,
        source_language=source_language,
        target_language=target_language,
        ignore=ignore or (),
    )
    with opened(output, [model, *files.paths], written) as out:
        batches = estimator.read(files) if out.isatty() else track("Selecting", estimator.read(files))
        if written == "text":
            for texts in in_turn(partial(recombined if recombine else selected, estimator), batches):
                lines = pc.replace_substring_regex(texts, r"[\r\n]+", " ")
                out.write(as_lines(visible(lines) if out.isatty() else lines))
        else:
            found = in_turn(
                partial(recombined_records if recombine else selected_records, estimator), batches
            )
            WRITERS[written](
                found,
                out,
                ["id", "key", "source", "text", "critical", "findings"]
                if recombine
                else table_columns(estimator),
            )
    estimator.notices.finish()
