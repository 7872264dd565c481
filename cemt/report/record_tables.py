"""Laying out records as a table: first the input's columns, then the results."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from cemt.apps.records import critical_kinds
from cemt.corpus.result_columns import CHECK_COLUMNS, SCORE_COLUMNS
from cemt.report.findings import describe_findings, rejected_words
from cemt.report.text import keys_of

_INPUT_COLUMNS = "id", "file", "document", "key", "segment", "rank", "system", "source", "text"


def record_tables(
    batches: Iterable[pa.RecordBatch], columns: Sequence[str], nested: bool = False
) -> Iterator[pa.RecordBatch]:
    """Yield a table for each batch of records, or for no records an empty one with these `columns`.

    `nested` says that the format can hold lists of objects: the words, and findings that are more than text.
    """
    table = None
    for records in batches:
        yield (table := _table(records, nested))
    if table is None:
        yield pa.record_batch({name: pa.nulls(0) for name in columns})


def _table(records: pa.RecordBatch, nested: bool) -> pa.RecordBatch:
    columns = dict(zip(records.schema.names, records.columns, strict=True)) | {"key": keys_of(records)}
    results = {
        name: column for name, column in columns.items() if name not in (*_INPUT_COLUMNS, "cells", "place")
    }
    if "findings" in results:
        findings = results.pop("findings")
        if "head" not in results:  # Without a model there is no other column to sort by.
            results["critical"] = pa.array(critical_kinds(records)[0])
        results["findings"] = findings  # They come last, since they are long.
    if not nested:
        results = dict(_flat_columns(results))
    if "cells" in columns:
        return _beside_input_table(columns["cells"], results)
    return pa.record_batch({name: columns[name] for name in _INPUT_COLUMNS if name in columns} | results)


def _flat_columns(results: dict[str, pa.Array]) -> Iterator[tuple[str, pa.Array]]:
    """Yield the results as a spreadsheet's reader wants them: lists as text, and no empty `p_correct`."""
    for name, column in results.items():
        if name == "findings":
            yield name, describe_findings(column)
        elif name == "source_words":
            yield "doubtful_source_words", rejected_words(column)
        elif name != "words" and not (name == "p_correct" and "score" in results):
            yield name, column


def _beside_input_table(cells: pa.StructArray, results: dict[str, pa.Array]) -> pa.RecordBatch:
    """Append the results to the user's table. They replace only the results of an earlier run."""
    columns = list(zip(cells.type.names, cells.flatten(), strict=True))
    for result, pattern in ("head", SCORE_COLUMNS), ("findings", CHECK_COLUMNS):
        header = "".join(name.replace("\t", " ") + "\t" for name, _ in columns)
        if result in results and (earlier := pattern.search(header)):
            del columns[header.count("\t", 0, earlier.start()) : header.count("\t", 0, earlier.end())]
    for name, column in results.items():
        while name in dict(columns):
            name = f"cemt_{name}"
        columns.append((name, column))
    return pa.record_batch([column for _, column in columns], [name for name, _ in columns])
