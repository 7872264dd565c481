"""`cemt smt lm`."""

from typing import Annotated

from typer import Argument, Option, Typer

from cemt.cli.options import Encoding, Lowercase, Output, Tokenize
from cemt.cli.output import opened

app = Typer(
    help="Train an n-gram language model, or score text with one.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Sentences = Annotated[str, Argument(metavar="TEXT", help="One sentence a line; - is standard input.")]
Order = Annotated[int, Option(metavar="N", min=1, max=6, help="The length of the longest n-grams.")]
TokenizeOverride = Annotated[
    str | None,
    Option(
        metavar="HOW",
        help="unicode or none; by default, as in training, or none for another toolkit's model.",
    ),
]
LowercaseOverride = Annotated[
    bool | None,
    Option(
        "--lowercase/--keep-case",
        help="Whether words are compared in lower case; by default, as the model's are.",
    ),
]


@app.command()
def train(
    text: Sentences,
    order: Order = 3,
    tokenize: Tokenize = "unicode",
    lowercase: Lowercase = True,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Estimate a modified Kneser-Ney model, as an ARPA file."""
    from cemt.resources import LanguageModel

    with opened(output, [text]) as out:
        lm = LanguageModel.train(text, order, tokenize=tokenize, lowercase=lowercase, encoding=encoding)
        lm.dump_arpa(out)


@app.command()
def score(
    model: Annotated[str, Argument(metavar="MODEL", help="An ARPA file.")],
    text: Sentences,
    tokenize: TokenizeOverride = None,
    lowercase: LowercaseOverride = None,
    encoding: Annotated[str, Option(metavar="NAME", help="The encoding of the text.")] = "utf-8",
    model_encoding: Annotated[str, Option(metavar="NAME", help="The encoding of the model.")] = "utf-8",
    output: Output = None,
) -> None:
    """Give each line's log10 probability, and the perplexity on standard error."""
    from cemt.console import say
    from cemt.corpus.sentences import check_one_stdin
    from cemt.files.paths import name_of
    from cemt.resources import LanguageModel
    from cemt.resources.perplexity import Perplexity

    check_one_stdin(model, text)
    total = Perplexity()
    with opened(output, [model, text]) as out:
        lm = LanguageModel.read_arpa(model, tokenize=tokenize, lowercase=lowercase, encoding=model_encoding)
        for scores, totals in lm.score_blocks(text, encoding):
            out.write(b"%.6f\n" * len(scores) % tuple(scores.tolist()))
            total += totals
    case = "--lowercase" if lm.tokenizer.lowercase else "--keep-case"
    how = f"Read with --tokenize {lm.tokenizer.mode} {case}."
    say(f"{total} {how}" if total.sentences else f"{name_of(text)} is empty, so it has no perplexity.")
