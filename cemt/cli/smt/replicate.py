"""`cemt smt replicate`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.options import Encoding
from cemt.cli.smt.align import SourceText, TargetText
from cemt.cli.smt.system import Tune


def replicate(
    source: SourceText,
    target: TargetText,
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for everything.")],
    overrides: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Settings of `cemt train` for the study.")
    ] = None,
    tune: Tune = None,
    sentences: Annotated[int, Option(metavar="N", min=1, help="How many to hold out and translate.")] = 6500,
    nbest: Annotated[int, Option(metavar="N", min=1, max=20_000, help="The length of their lists.")] = 1000,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a system on part of a bitext, translate the rest, and run the paper's study on the lists."""
    from cemt.console import say
    from cemt.study.replication import make_lists, study_arguments
    from cemt.training.app import train

    arguments = study_arguments(output, overrides or [])
    make_lists([source, target], tune, output, sentences, nbest, encoding)
    say(f"The lists are made. Now: cemt train {shlex.join(arguments)}")
    train(arguments)
