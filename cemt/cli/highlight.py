"""`cemt highlight`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.endings import has_ending
from cemt.cli.options import (
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Nbest,
    Output,
    Source,
    Top,
    files_of,
    opened,
)


def highlight(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    threshold: Annotated[
        float, Option(metavar="P", help="Mark the words whose probability is below P.")
    ] = 0.5,
    color: Annotated[
        bool | None,
        Option("--color/--no-color", help="Colours or brackets; by default, colours on a terminal."),
    ] = None,
    head: Head = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    output: Output = None,
) -> None:
    """Mark the doubtful words, in the terminal or, with --output page.html, in a page for a post-editor."""
    from cemt.apps.highlighting import annotated
    from cemt.console import say, track
    from cemt.estimator import load
    from cemt.report.highlight import check_highlight, legend, marked_lines, page

    files = files_of(hypotheses, source, None, format, encoding, top, nbest)
    estimator = load(model, device, head)
    check_highlight(estimator, threshold)
    with opened(output, [model, *files.paths]) as out:
        batches = estimator.read(files) if out.isatty() else track("Scoring", estimator.read(files))
        if has_ending(output, "html", "htm"):
            out.writelines(page(estimator, (annotated(estimator, batch) for batch in batches), threshold))
            return
        if color is None:
            color = out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        for batch in batches:
            out.write(marked_lines(estimator, estimator.records(batch), threshold, color))
    say("\n".join(legend(estimator, threshold, color)))
