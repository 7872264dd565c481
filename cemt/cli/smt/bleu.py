"""`cemt smt bleu`."""

from typing import Annotated

from typer import Option

from cemt.cli.options import (
    Columns,
    Encoding,
    Format,
    Hypotheses,
    Lowercase,
    Nbest,
    Output,
    References,
    Subwords,
    files_of,
)
from cemt.cli.output import opened
from cemt.errors import InputError

Tokenize = Annotated[
    str | None,
    Option(metavar="NAME", help="sacrebleu's 13a, intl, zh, char or none; by default, as the script needs."),
]
Smooth = Annotated[
    bool,
    Option(
        "--smooth/--no-smooth",
        help="Smooth as sacrebleu does, or give the lecture's BLEU, which is 0 if any precision is 0.",
    ),
]


def bleu(
    hypotheses: Hypotheses = None,
    references: References = None,
    tokenize: Tokenize = None,
    lowercase: Lowercase = False,
    smooth: Smooth = True,
    format: Format = None,
    columns: Columns = None,
    subwords: Subwords = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Compute corpus BLEU. Of an N-best list, only the first hypothesis counts."""
    from cemt.smt.bleu import file_bleu

    files = files_of(hypotheses, None, references, format, encoding, None, nbest, columns, subwords)
    if files.other_systems:
        raise InputError("BLEU is of one system. Give one file of translations with --hypotheses.")
    with opened(output, files.paths) as out:
        result = file_bleu(files, tokenize=tokenize, lowercase=lowercase, smooth=smooth)
        out.write(f"{result}\n".encode())
