"""`cemt label`."""

from cemt.cli.options import (
    Device,
    Encoding,
    Format,
    Hypotheses,
    Lowercase,
    Output,
    References,
    Source,
    Tokenize,
    Top,
    files_of,
    opened,
)


def label(
    source: Source = None,
    hypotheses: Hypotheses = None,
    references: References = None,
    format: Format = None,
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
    from cemt.labels import label_records
    from cemt.ops import resolve_device
    from cemt.report.json_lines import json_lines
    from cemt.store import Dataset, spool

    files, device = files_of(hypotheses, source, references, format, encoding, top), resolve_device(device)
    batches = read_batches(files, Tokenizer(tokenize, lowercase), labelled=True)
    with opened(output, files.paths) as out, spool(track("Reading", batches)) as shards:
        if shards:
            data = Dataset(shards, device)
            for shard in shards if out.isatty() else track("Labelling", shards, len(shards)):
                out.write(json_lines(label_records(data.compare(shard.batch()))))
