"""A translation's findings and doubtful source words as text, for a table's cell or a terminal."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.ops.ragged import offsets_of
from cemt.report.text import keys_of, on_one_line


def describe_findings(findings: pa.Array, separator: str = " ") -> pa.Array:
    """Turn each translation's list of findings into one text, which is empty if there are none."""
    flat = findings.values
    labels = pc.if_else(flat.field("critical"), "Critical", "Hint")
    texts = pc.binary_join_element_wise(labels, " (", flat.field("kind"), "): ", flat.field("message"), "")
    return pc.binary_join(pa.LargeListArray.from_arrays(findings.offsets, on_one_line(texts)), separator)


def rejected_words(lists: pa.Array) -> pa.Array:
    """Join the words of each list that are not `ok` into one text."""
    words = lists.flatten()
    rejected = np.asarray(pc.invert(words.field("ok")).fill_null(False))
    offsets = offsets_of(rejected)[offsets_of(lists.value_lengths().fill_null(0))]
    texts = words.field("text").filter(rejected).cast(pa.string())
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, texts), " ")


def listing(records: pa.RecordBatch) -> bytes:
    """Return a paragraph for each record that has findings: its id, source, translation and findings."""
    records = records.filter(pc.greater(records["findings"].value_lengths(), 0))
    keys, sources, texts = map(on_one_line, (keys_of(records), records["source"], records["text"]))
    ranks = records["rank"] if "rank" in records.schema.names else pa.nulls(len(records))
    columns = records["id"], keys, ranks, sources, texts, describe_findings(records["findings"], "\n  ")
    return "".join(
        f"id {number}{f', key {key}' * bool(key)}{f', rank {rank}' * (rank is not None)}\n"
        f"  Source:      {source}\n  Translation: {text}\n  {findings}\n\n"
        for number, key, rank, source, text, findings in zip(
            *(column.to_pylist() for column in columns), strict=True
        )
    ).encode()
