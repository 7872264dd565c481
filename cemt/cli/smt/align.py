"""`cemt smt align`, and the arguments that other `cemt smt` commands share with it."""

from typing import Annotated

from typer import Argument, Option

from cemt.cli.options import Encoding, Lowercase, Output, Tokenize
from cemt.cli.output import opened
from cemt.errors import InputError

SourceText = Annotated[str, Argument(metavar="SOURCE", help="The source text, one sentence a line.")]
TargetText = Annotated[str, Argument(metavar="TARGET", help="Its translation, line for line.")]
Iterations = Annotated[
    str, Option(metavar="N", help="The rounds of EM, or converge to go on until the probabilities settle.")
]
Direction = Annotated[
    str,
    Option(
        metavar="NAME",
        help="forward links each target word at most once, reverse each source word; symmetric joins them.",
    ),
]
Heuristic = Annotated[
    str, Option(metavar="NAME", help="How symmetric joins them: grow-diag-final-and, intersection or union.")
]
Diagonal = Annotated[
    bool, Option("--diagonal/--no-diagonal", help="Prefer links near the diagonal, or use plain Model 1.")
]


def parse_iterations(iterations: str) -> int | None:
    """Parse `--iterations`: a number, or None for "converge"."""
    if iterations == "converge":
        return None
    if not iterations.isdecimal():
        raise InputError(f"--iterations must be a number from 0 up, or converge, not {iterations!r}.")
    return int(iterations)


def align(
    source: SourceText,
    target: TargetText,
    direction: Direction = "symmetric",
    heuristic: Heuristic = "grow-diag-final-and",
    diagonal: Diagonal = True,
    iterations: Iterations = "5",
    encoding: Encoding = "utf-8",
    tokenize: Tokenize = "unicode",
    lowercase: Lowercase = True,
    output: Output = None,
) -> None:
    """Align the words of parallel text.

    Each pair gets a line of source-target positions, which count its space-separated tokens from 0.
    """
    from cemt.console import progress
    from cemt.corpus import Tokenizer
    from cemt.corpus.link_lines import format_links
    from cemt.corpus.spacing import SpacedBitext
    from cemt.files.strings import as_lines
    from cemt.smt.alignment import align_bitext, check_settings

    rounds = parse_iterations(iterations)
    check_settings(direction, heuristic)
    with opened(output, [source, target]) as out:
        with progress("Aligning"):
            text = SpacedBitext.read(source, target, Tokenizer(tokenize, lowercase), encoding)
            links = align_bitext(
                text.bitext, direction, iterations=rounds, diagonal=diagonal, heuristic=heuristic
            )
        out.write(as_lines(format_links(text.onto_tokens(links))))
