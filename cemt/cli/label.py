"""`cemt label`."""

from typing import Annotated

from typer import Option

from cemt.cli.options import (
    Device,
    Encoding,
    Format,
    Hypotheses,
    Lowercase,
    Nbest,
    Output,
    References,
    Source,
    Tokenize,
    Top,
    files_of,
    opened,
)
from cemt.errors import InputError

Measures = Annotated[
    list[str] | None,
    Option(
        "--measure",
        metavar="NAME",
        help="Add bleu, word_bleu, chrf, ter or hter to werg and nist. It can be repeated.",
    ),
]


def label(
    source: Source = None,
    hypotheses: Hypotheses = None,
    references: References = None,
    measures: Measures = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    tokenize: Tokenize = "unicode",
    lowercase: Lowercase = True,
    top: Top = None,
    device: Device = "auto",
    output: Output = None,
) -> None:
    """Compare hypotheses with references: scores and word tags."""
    from cemt.console import track
    from cemt.corpus import Tokenizer, read_batches
    from cemt.labels import SENTENCE_MEASURES, label_records
    from cemt.ops import resolve_device
    from cemt.report.json_lines import json_lines
    from cemt.store import Dataset, spool

    known = [name for name in SENTENCE_MEASURES if name != "human"]
    for name in (measures := measures or []):
        if name not in known:
            raise InputError(f"--measure must be one of {', '.join(known)}, not {name!r}.")
    files = files_of(hypotheses, source, references, format, encoding, top, nbest)
    device = resolve_device(device)
    batches = read_batches(files, Tokenizer(tokenize, lowercase), labelled=True)
    with opened(output, files.paths) as out, spool(track("Reading", batches)) as shards:
        if shards:
            data = Dataset(shards, device)
            for shard in shards if out.isatty() else track("Labelling", shards, len(shards)):
                out.write(json_lines(label_records(data.compare(shard.batch()), measures)))
