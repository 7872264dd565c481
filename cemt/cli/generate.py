"""`cemt generate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt.cli.options import Device, Encoding, Output, References
from cemt.cli.output import is_replaceable, opened, with_progress
from cemt.endings import format_of

if TYPE_CHECKING:
    from cemt.generation import Translator
    from cemt.generation.records import Sentences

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
    output: Output = None,
) -> None:
    """Translate with a Hugging Face model: lists with token log-probabilities, as JSON Lines.

    With --output, the same command goes on where a killed run stopped.
    """
    from cemt.console import progress
    from cemt.errors import InputError
    from cemt.generation import Settings, Translator
    from cemt.generation.records import Sentences

    format_of(output, "jsonl")
    if hypotheses and (beams or samples or max_new_tokens):
        raise InputError(
            "--hypotheses are scored as they are. Leave out --beams, --samples and --max-new-tokens."
        )
    settings = Settings(
        beams,
        samples,
        source_language,
        target_language,
        prompt,
        temperature,
        top_p,
        seed,
        length_penalty,
        max_new_tokens,
        batch_tokens,
    )
    hypotheses, references = hypotheses or [], references or []
    sentences = Sentences(source, hypotheses, references, encoding)
    with progress("Loading the model"):
        translator = Translator(model, settings, device)
        for first, jobs, _ in sentences.windows(translator.window):
            translator.check(jobs, sentences.name, first)
    _write(sentences, translator, output, [model, source, *hypotheses, *references])


def _write(sentences: "Sentences", translator: "Translator", output: Path | None, inputs: list[str]) -> None:
    """Translate and write the lists, with a journal beside a file from which a killed run can go on."""
    from cemt.console import say
    from cemt.generation.journal import journal
    from cemt.generation.records import json_windows, run_name
    from cemt.generation.translator import CUT_OFF, warn_cut_off

    mark = f'"{CUT_OFF}":1'.encode()
    cut_off = 0  # hypotheses that reached the length limit
    done = 0  # sentences that an earlier run translated
    # The journal is deleted only once the output is complete.
    with ExitStack() as cleanup, opened(output, inputs, "jsonl") as out:
        streams = [out]
        if output and is_replaceable(output):
            journal_file, done = cleanup.enter_context(
                journal(output, run_name(sentences, translator), translator.window)
            )
            if done:
                say(f"Going on after sentence {done:,} of {len(sentences):,}.")
            journal_file.seek(0)
            for line in journal_file:
                out.write(line)
                cut_off += line.count(mark)
            streams.append(journal_file)
        count = len(range(done, len(sentences), translator.window))
        for lines in with_progress("Translating", json_windows(sentences, translator, done), out, count):
            cut_off += lines.count(mark)
            for stream in streams:
                stream.write(lines)
            streams[-1].flush()
    warn_cut_off(cut_off)
