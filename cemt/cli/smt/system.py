"""`cemt smt train`, `tune` and `translate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt.cli.options import Device, Encoding, Lowercase, Output, Plugins, Tokenize
from cemt.cli.output import opened, with_progress
from cemt.cli.smt.align import SourceText, TargetText
from cemt.ready_made import model_folder

if TYPE_CHECKING:
    from cemt.estimator import Estimator

SystemFolder = Annotated[Path, Argument(metavar="SYSTEM", help="The folder that `cemt smt train` wrote.")]
NewFolder = Annotated[Path, Option("--output", "-o", metavar="SYSTEM", help="A new folder for the system.")]
Confidence = Annotated[
    Path | None,
    Option(
        metavar="MODEL",
        parser=model_folder,
        help="Search twice, the second time steered by this model's confidence in the words of the first.",
    ),
]
Tune = Annotated[
    tuple[str, str] | None,
    Option(metavar="SOURCE TARGET", help="Fit the weights on these other sentences; a thousand are enough."),
]


def train(
    source: SourceText,
    target: TargetText,
    output: NewFolder,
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


def tune(
    system: SystemFolder,
    source: SourceText,
    target: TargetText,
    output: NewFolder,
    confidence: Confidence = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    plugins: Plugins = None,
) -> None:
    """Fit a system's weights on other sentences: with --confidence, those of its second pass."""
    from cemt.console import say
    from cemt.files.atomic import check_new_folder
    from cemt.smt.system import System

    check_new_folder(output)
    estimator = _estimator(confidence, device)
    System.load(system).tuned(source, target, confidence=estimator, encoding=encoding).save(output)
    if estimator:
        estimator.notices.finish(shows_figures=False)
    say(f"Saved {output}.")


def translate(
    system: SystemFolder,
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
    confidence: Confidence = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    plugins: Plugins = None,
    output: Output = None,
) -> None:
    """Translate, into one line a sentence or into N-best lists."""
    from cemt.files.strings import as_lines
    from cemt.smt.system import System

    loaded = System.load(system)
    overrides = {"beam": beam, "window": window}
    search = replace(loaded.search, **{name: value for name, value in overrides.items() if value is not None})
    estimator = _estimator(confidence, device)
    with opened(output, filter(None, [source, system, confidence])) as out:
        blocks = replace(loaded, search=search).stream(
            source, nbest or 1, confidence=estimator, encoding=encoding
        )
        for block in with_progress("Translating", blocks, out):
            out.write(as_lines(block.lines() if nbest else block.texts))
    if estimator:
        estimator.notices.finish(shows_figures=False)


def _estimator(model: Path | None, device: str) -> "Estimator | None":
    if model is None:
        return None
    from cemt.estimator import load

    return load(model, device)
