"""`cemt generate`."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt.cli.options import Device, Encoding, Output, Plugins, References
from cemt.cli.output import is_replaceable, opened, with_progress
from cemt.endings import format_of
from cemt.errors import InputError
from cemt.ready_made import model_folder

if TYPE_CHECKING:
    from cemt.generation import Translator
    from cemt.generation.records import Sentences

SAMPLES_TO_SELECT_FROM = 8

Language = Annotated[
    str | None, Option(metavar="NAME", help="A name such as French, or the model's code such as fra_Latn.")
]


def generate(
    model: Annotated[str, Argument(metavar="HF_MODEL", help="A name on the Hugging Face hub, or a folder.")],
    source: Annotated[str, Option(metavar="FILE", help="One sentence a line; - is standard input.")],
    references: References = None,
    hypotheses: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Score these translations, one a line, and do not search. Repeatable."),
    ] = None,
    select: Annotated[
        Path | None,
        Option(
            metavar="MODEL",
            parser=model_folder,
            help="Write only each source's best translation by this confidence model, such as multilingual; "
            f"by default the best of {SAMPLES_TO_SELECT_FROM} samples.",
        ),
    ] = None,
    source_language: Language = None,
    target_language: Language = None,
    prompt: Annotated[
        str | None, Option(metavar="TEXT", help="Your own prompt, with {source} for the sentence.")
    ] = None,
    beams: Annotated[
        int | None, Option(metavar="N", help="N-best lists by beam search; 5 by default.")
    ] = None,
    samples: Annotated[int | None, Option(metavar="N", help="N samples a source, in place of beams.")] = None,
    temperature: Annotated[float, Option(metavar="T", help="Below 1, samples vary less.")] = 1.0,
    top_p: Annotated[float, Option(metavar="P", help="Sample from the likeliest tokens of this mass.")] = 1.0,
    seed: Annotated[int, Option(metavar="N", help="The seed of the samples.")] = 0,
    length_penalty: Annotated[
        float, Option(metavar="A", help="A score is the log-probability over the length to this power.")
    ] = 0.0,
    max_new_tokens: Annotated[
        int | None,
        Option(metavar="N", help="The length limit; by default 3 times the source's tokens, and 30."),
    ] = None,
    batch_tokens: Annotated[
        int | None, Option(metavar="N", help="Hypotheses times input tokens; 2048, or 8192 on a GPU.")
    ] = None,
    encoding: Encoding = "utf-8",
    device: Device = "auto",
    plugins: Plugins = None,
    output: Output = None,
) -> None:
    """Translate with a Hugging Face model: lists with token log-probabilities, as JSON Lines.

    With --output, the same command goes on where a killed run stopped.
    """
    from cemt.cli.choices import CHOICE_FORMATS, write_choices
    from cemt.console import progress
    from cemt.generation import Settings, Translator
    from cemt.generation.records import Sentences
    from cemt.generation.selection import batches_of, selector

    output_format = format_of(output, *(CHOICE_FORMATS if select else ["jsonl"]))
    if select and not (hypotheses or beams is not None or samples is not None):
        samples = SAMPLES_TO_SELECT_FROM
    if select and references:
        raise InputError("--references are copied into lists, and --select writes none. Leave one out.")
    if hypotheses and (beams or samples or max_new_tokens):
        raise InputError(
            "--hypotheses are scored as they are. Leave out --beams, --samples and --max-new-tokens."
        )
    settings = Settings(
        beams=beams,
        samples=samples,
        source_language=source_language,
        target_language=target_language,
        prompt=prompt,
        temperature=temperature,
        top_p=top_p,
        seed=seed,
        length_penalty=length_penalty,
        max_new_tokens=max_new_tokens,
        batch_tokens=batch_tokens,
    )
    hypotheses, references = hypotheses or [], references or []
    sentences = Sentences(source, hypotheses, references, encoding)
    estimator = selector(select, settings, device) if select else None
    with progress("Loading the model"):
        translator = Translator(model, settings, device)
        for first, jobs, _ in sentences.windows(translator.window):
            translator.check(jobs, sentences.name, first)
    inputs = [model, source, *hypotheses, *references, *([select] if select else [])]
    # The journal is deleted only once the output is complete.
    with ExitStack() as cleanup, opened(output, map(str, inputs), output_format) as out:
        windows = _windows(sentences, translator, output, cleanup)
        windows = with_progress("Translating", windows, out, -(-len(sentences) // translator.window))
        if estimator:
            write_choices(estimator, batches_of(estimator, windows), out, output_format)
            estimator.notices.finish()
        else:
            for lines in windows:
                out.write(lines)
                if output is None or not is_replaceable(output):  # A reader may be waiting.
                    out.flush()


def _windows(
    sentences: "Sentences", translator: "Translator", output: Path | None, cleanup: ExitStack
) -> Iterable[bytes]:
    """Yield each window's lists as JSON Lines.

    Beside an output file they are kept in a journal to resume from, until `cleanup` ends without an error.
    """
    from cemt.console import say
    from cemt.generation.journal import journal, through_journal
    from cemt.generation.records import json_windows, run_name
    from cemt.generation.translator import CUT_OFF, warn_cut_off

    if output and is_replaceable(output):
        size = translator.window
        file, done = cleanup.enter_context(journal(output, run_name(sentences, translator), size))
        if done:
            say(f"Going on after sentence {done:,} of {len(sentences):,}.")
        windows = through_journal(file, size, json_windows(sentences, translator, done))
    else:
        windows = json_windows(sentences, translator)
    cut_off = 0  # hypotheses that reached the length limit
    for lines in windows:
        cut_off += lines.count(f'"{CUT_OFF}":1'.encode())
        yield lines
    warn_cut_off(cut_off)
