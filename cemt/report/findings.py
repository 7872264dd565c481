"""A translation's findings and doubtful source words as text, for a table's cell or a terminal."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.records import critical_kinds
from cemt.ops.ragged import offsets_of
from cemt.report.text import keys_of, on_one_line


def describe_findings(findings: pa.Array, separator: str = " ") -> pa.Array:
    """Turn each translation's list of findings into one text, which is empty if there are none."""
    flat = findings.values
    labels = pc.if_else(flat.field("critical"), "Critical", "Hint")
    texts = pc.binary_join_element_wise(labels, " (", flat.field("kind"), "): ", flat.field("message"), "")
    return pc.binary_join(pa.LargeListArray.from_arrays(findings.offsets, on_one_line(texts)), separator)


def rejected_words(lists: pa.Array, separator: str = " ") -> pa.Array:
    """Join the words of each list that are not `ok` into one text."""
    words = lists.flatten()
    rejected = np.asarray(pc.invert(words.field("ok")).fill_null(False))
    offsets = offsets_of(rejected)[offsets_of(lists.value_lengths().fill_null(0))]
    texts = words.field("text").filter(rejected).cast(pa.string())
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, texts), separator)


def describe_verdicts(records: pa.RecordBatch) -> list[str]:
    """Return a note for each record: its figure, its findings and the words that are doubted."""
    names = records.schema.names
    parts = [describe_findings(records["findings"]).to_pylist()]
    for name, title in ("p_correct", "P(correct)"), ("score", "Score"):
        if name in names:
            parts.insert(
                0, ["" if value is None else f"{title} {value:.2f}." for value in records[name].to_pylist()]
            )
    has_no_finding = ~critical_kinds(records)[0]  # A critical one rejects its words, and has said why.
    for name, title in ("words", "Doubtful words"), ("source_words", "Perhaps left out or mistranslated"):
        if name in names:
            words = on_one_line(rejected_words(records[name], ", ")).to_pylist()
            parts.append(
                [
                    f"{title}: {text}." if text and wanted else ""
                    for text, wanted in zip(words, has_no_finding, strict=True)
                ]
            )
    return [" ".join(filter(None, row)) for row in zip(*parts, strict=True)]


def listing(records: pa.RecordBatch) -> bytes:
    """Return a paragraph for each record that has findings: its place, source, translation and findings."""
    records = records.filter(pc.greater(records["findings"].value_lengths(), 0))
    columns = {
        name: keys_of(records) if name == "key" else records[name]
        for name in ("file", "id", "key", "segment", "rank")
        if name in records.schema.names
    }
    places = (
        ", ".join(
            f"{name} {value}".removeprefix("file ") for name, value in row.items() if value not in (None, "")
        )
        for row in pa.record_batch(columns).to_pylist()
    )
    texts = (
        on_one_line(pa.array(places, pa.string())),
        on_one_line(records["source"]),
        on_one_line(records["text"]),
    )
    findings = describe_findings(records["findings"], "\n  ")
    return "".join(
        f"{place}\n  Source:      {source}\n  Translation: {text}\n  {reasons}\n\n"
        for place, source, text, reasons in zip(
            *(column.to_pylist() for column in (*texts, findings)), strict=True
        )
    ).encode()
