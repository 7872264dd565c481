"""`cemt smt train` and `cemt smt translate`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cemt.cli.options import Encoding, Lowercase, Output, Tokenize
from cemt.cli.output import opened
from cemt.cli.smt.align import SourceText, TargetText

Tune = Annotated[
    tuple[str, str] | None,
    Option(metavar="SOURCE TARGET", help="Fit the weights on these other sentences; a thousand are enough."),
]


def train(
    source: SourceText,
    target: TargetText,
    output: Annotated[Path, Option("--output", "-o", metavar="SYSTEM", help="A new folder for the system.")],
    tune: Tune = None,
    model: Annotated[
        str, Option(metavar="NAME", help="phrases, or words for the source-channel model P(F|E) P(E).")
    ] = "phrases",
    order: Annotated[int, Option(metavar="N", min=1, help="The order of the language model.")] = 5,
    longest: Annotated[int, Option(metavar="N", min=1, help="The most words in a phrase.")] = 5,
    tokenize: Tokenize = "unicode",
    lowercase: Lowercase = True,
    encoding: Encoding = "utf-8",
) -> None:
    """Build a translation system from parallel text."""
    from cemt.console import progress, say
    from cemt.corpus.sentences import check_one_stdin, read_all_lines
    from cemt.files.atomic import check_new_folder
    from cemt.smt.system import System

    check_new_folder(output)
    check_one_stdin(source, target, *tune or ())
    development = [side.to_pylist() for side in read_all_lines(tune, encoding)] if tune else None
    with progress("Training"):
        system = System.train(
            source,
            target,
            model=model,
            order=order,
            longest=longest,
            tokenize=tokenize,
            lowercase=lowercase,
            encoding=encoding,
        )
    (system.tuned(*development) if development else system).save(output)
    say(f"Saved {output}, with {len(system.table.phrases):,} translations of {model}.")


def translate(
    system: Annotated[Path, Argument(metavar="SYSTEM", help="The folder that `cemt smt train` wrote.")],
    source: Annotated[str, Option(metavar="FILE", help="One sentence a line; - is standard input.")],
    nbest: Annotated[
        int | None, Option(metavar="N", min=1, help="Write lists of up to N, with scores and alignments.")
    ] = None,
    beam: Annotated[
        int | None,
        Option(metavar="N", help="Partial translations scored for each source word; by default 100."),
    ] = None,
    window: Annotated[
        int | None, Option(metavar="N", help="How far words may move; by default 6, and 0 keeps their order.")
    ] = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Translate, into one line a sentence or into N-best lists."""
    from cemt.console import track
    from cemt.files.strings import as_lines
    from cemt.smt.system import System

    loaded = System.load(system)
    overrides = {"beam": beam, "window": window}
    search = replace(loaded.search, **{name: value for name, value in overrides.items() if value is not None})
    with opened(output, [source, system]) as out:
        blocks = replace(loaded, search=search).stream(source, nbest or 1, encoding=encoding)
        for block in blocks if out.isatty() else track("Translating", blocks):
            out.write(as_lines(block.lines() if nbest else block.texts))
