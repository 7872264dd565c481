"""`cemt compare`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.output import opened
from cemt.errors import InputError

_FORMATS = ("html", "svg", "png", "pdf")


def compare(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Folders of runs or sweeps. Each run is tested against the first."),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A page (.html) or the figure alone (.svg, .png, .pdf); by default a new page in outputs/.",
        ),
    ] = None,
    top: Annotated[bool, Option("--top-only", help="Count only the top hypothesis of each list.")] = False,
) -> None:
    """Compare runs: one table, one ROC figure and paired significance."""
    format = output.suffix.lower().removeprefix(".") if output else "html"
    if format not in _FORMATS:
        raise InputError(f"Cannot write {output}. --output must end in .html, .svg, .png or .pdf.")

    from cemt.console import progress, say
    from cemt.evaluation import comparison
    from cemt.report.comparison import comparison_file, show_comparison
    from cemt.training.finished_runs import find_runs

    finished = find_runs(runs)
    with progress("Comparing"):
        levels = comparison.compare(finished, top)
    show_comparison(levels, top)
    if output is None:
        output = Path("outputs", f"compare_{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.html")
        output.parent.mkdir(exist_ok=True)
    with opened(output, [run.folder / "report.html" for run in finished], format) as out:
        out.write(comparison_file(finished, levels, top, format))
    say(f"The ROC figure is in {output}")
