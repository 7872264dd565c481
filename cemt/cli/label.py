"""`cemt label`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import opened, with_progress
from cemt.endings import format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

Measures = Annotated[
    list[str] | None,
    Option(
        "--measure",
        metavar="NAME",
        help="Add bleu, word_bleu, chrf, ter, hter, source_aligned or a plug-in's. It can be repeated.",
    ),
]


def label(
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    references: options.References = None,
    measures: Measures = None,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    swap_check: options.SwapCheck = True,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    tokenize: options.Tokenize = "unicode",
    lowercase: options.Lowercase = True,
    top: options.Top = None,
    device: options.Device = "auto",
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Compare hypotheses with references: scores and word tags."""
    from cemt.apps.records import with_input
    from cemt.console import say, track
    from cemt.corpus import Label, Tokenizer
    from cemt.corpus.judgements import Judgements, offered_labels, read_judged
    from cemt.corpus.reading import NO_REFERENCES
    from cemt.files.paths import name_of
    from cemt.labels import (
        DEFAULT_SENTENCE_MEASURES,
        DEFAULT_WORD_MEASURES,
        MEASURES,
        Conventions,
        label_records,
    )
    from cemt.ops import resolve_device
    from cemt.report.writers import WRITERS
    from cemt.store import Dataset, spool

    known = [
        name
        for measures_of_level in MEASURES.values()
        for name, measure in measures_of_level.items()
        if measure.needs in (Label.REFERENCE, Label.HTER)
    ]
    for name in (measures := measures or []):
        if name not in known:
            raise InputError(f"--measure must be one of {', '.join(known)}, not {name!r}.")
    files = options.files_of(
        hypotheses, source, references, format, encoding, top, nbest, columns, subwords, swap_check
    )
    output_format = format_of(output, *WRITERS)
    device = resolve_device(device)
    tokenizer = Tokenizer(tokenize, lowercase)
    unreferenced = InputError(f"{name_of(files.hypotheses)} has no reference. {NO_REFERENCES}")
    if Label.REFERENCE not in offered_labels(files, Judgements()):
        raise unreferenced
    batches = track("Reading", read_judged(files, Judgements(), tokenizer))
    with opened(output, files.paths, output_format) as out, spool(batches) as shards:

        def records() -> Iterator["pa.RecordBatch"]:
            data = Dataset(shards, device, conventions=Conventions.of(tokenizer))
            if not (referenced := data.labelled[data.label_of("werg")].sum()):
                raise unreferenced
            for shard in with_progress("Labelling", shards, out, len(shards)):
                batch = shard.batch()
                labels = label_records(data.compare(batch), measures)
                yield labels if batch.cells is None else with_input(labels, batch)
            if referenced < (total := data.sizes.sum()):
                say(f"{total - referenced:,} of {total:,} hypotheses have no reference, and get no labels.")

        names = dict.fromkeys(
            ["id", "key", "rank", *DEFAULT_SENTENCE_MEASURES, *measures, *DEFAULT_WORD_MEASURES]
        )
        WRITERS[output_format](records() if shards else (), out, list(names))
