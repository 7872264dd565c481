"""A translation's findings in words, for a table's cell or a terminal."""

import pyarrow as pa
import pyarrow.compute as pc

from cemt.report.shown import keys_of, on_one_line


def reasons(findings: pa.Array, separator: str = " ") -> pa.Array:
    """From a list of findings for each translation, one text each. It is empty where there are none."""
    flat = findings.values
    labels = pc.if_else(flat.field("critical"), "Critical", "Hint")
    texts = pc.binary_join_element_wise(labels, " (", flat.field("kind"), "): ", flat.field("message"), "")
    return pc.binary_join(pa.LargeListArray.from_arrays(findings.offsets, on_one_line(texts)), separator)


def listing(records: pa.RecordBatch) -> bytes:
    """For each record that has findings, a paragraph: its id, source, translation and reasons."""
    records = records.filter(pc.greater(records["findings"].value_lengths(), 0))
    keys, sources, texts = map(on_one_line, (keys_of(records), records["source"], records["text"]))
    ranks = records["rank"] if "rank" in records.schema.names else pa.nulls(len(records))
    columns = records["id"], keys, ranks, sources, texts, reasons(records["findings"], "\n  ")
    return "".join(
        f"id {number}{f', key {key}' * bool(key)}{f', rank {rank}' * (rank is not None)}\n"
        f"  Source:      {source}\n  Translation: {text}\n  {why}\n\n"
        for number, key, rank, source, text, why in zip(
            *(column.to_pylist() for column in columns), strict=True
        )
    ).encode()
