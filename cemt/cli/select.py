"""`cemt select`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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


def select(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    recombine: Annotated[
        bool,
        Option("--recombine", help="Build a new sentence from the most confident words of the hypotheses."),
    ] = False,
    head: Head = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    output: Output = None,
) -> None:
    """Pick the best hypothesis of each list, or of several systems: one plain line a source."""
    import pyarrow.compute as pc

    from cemt.apps.selection import recombined, selected
    from cemt.console import track
    from cemt.estimator import load
    from cemt.files import as_lines
    from cemt.ops.launch import in_turn
    from cemt.report.shown import visible

    files = files_of(hypotheses, source, None, format, encoding, top, nbest)
    estimator = load(model, device, head)
    with opened(output, [model, *files.paths]) as out:
        blocks = in_turn(partial(recombined if recombine else selected, estimator), estimator.read(files))
        for texts in blocks if out.isatty() else track("Selecting", blocks):
            lines = pc.replace_substring_regex(texts, r"[\r\n]+", " ")
            out.write(as_lines(visible(lines) if out.isatty() else lines))
