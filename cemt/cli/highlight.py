"""`cemt highlight`."""

import os
from typing import Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import opened, with_progress
from cemt.endings import format_of


def highlight(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="Mark the words below P; by default, those that the model rejects."),
    ] = None,
    color: Annotated[
        bool | None,
        Option("--color/--no-color", help="Colours or brackets; by default, colours on a terminal."),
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
    """Mark the doubtful words, in the terminal or, with --output page.html, in a page for a post-editor."""
    from cemt.apps.highlighting import annotated, with_thresholds
    from cemt.console import say
    from cemt.report.highlight import check_highlight, legend, marked_lines
    from cemt.report.review_page import page

    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    output_format = format_of(output, "text", "html")
    part = options.shard_of(shard, output_format)
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    check_highlight(estimator, threshold)
    with opened(output, [model, *files.paths], output_format) as out:
        batches = with_progress("Scoring", estimator.read(files, part, all=False), out)
        if output_format == "html":
            out.writelines(page(estimator, (annotated(estimator, batch, threshold) for batch in batches)))
            return
        if color is None:
            color = out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        thresholds = set()
        for batch in batches:
            records = with_thresholds(estimator, batch, threshold)
            thresholds.update(records["threshold"].unique().to_pylist())
            out.write(marked_lines(estimator, records, color))
    estimator.notices.finish()
    say("\n".join(legend(estimator, thresholds, color)))
