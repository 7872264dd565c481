"""`cemt smt vowels`."""

from typing import Annotated

from typer import Option

from cemt.cli.options import Encoding, Output, Tokenize
from cemt.cli.output import opened


def vowels(
    train: Annotated[str, Option(metavar="TEXT", help="Sentences with their vowels, one a line.")],
    source: Annotated[str, Option(metavar="FILE", help="Sentences without them; - is standard input.")],
    order: Annotated[int, Option(metavar="N", min=1, help="The order of the language model.")] = 5,
    tokenize: Tokenize = "unicode",
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Put a, e, i, o and u back into text, by a language model."""
    from cemt.corpus.sentences import check_one_stdin
    from cemt.smt.vowels import VowelRestorer

    check_one_stdin(train, source)
    with opened(output, [train, source]) as out:
        restorer = VowelRestorer.train(train, order, tokenize=tokenize, encoding=encoding)
        for lines in restorer.stream(source, encoding=encoding):
            out.write("".join(line + "\n" for line in lines).encode())
