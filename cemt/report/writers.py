"""The writers of records, by the format that an output's ending names."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO

import pyarrow as pa

from cemt.apps.records import critical_kinds
from cemt.ops.launch import in_turn
from cemt.report.json_lines import json_lines
from cemt.report.reasons import reasons
from cemt.report.shown import keys_of
from cemt.report.spreadsheets import write_delimited, write_workbook

Records = Iterable[pa.RecordBatch]  # with any `source`, and as `cells` any row of the input table
# Takes the records, where to write them, and the columns of a table that has no rows.
Writer = Callable[[Records, IO[bytes], Sequence[str]], None]

_OF_THE_INPUT = "id", "key", "rank", "system", "source", "text"
# The names of the columns that an earlier run added to a table, each followed by a tab.
_EARLIER_SCORES = re.compile(
    r"(?<=\t)(cemt_)*head\t(cemt_)*(p_correct|score)\t((cemt_)*accept\t)?((cemt_)*findings\t)?"
)
_EARLIER_CHECK = re.compile(r"(?<=\t)(cemt_)*critical\t(cemt_)*findings\t")


def _json_lines(records: pa.RecordBatch) -> pa.Buffer:
    shown = [name for name in records.schema.names if name not in ("source", "cells")]
    return json_lines(records.select(shown))


def _write_json_lines(found: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    out.writelines(in_turn(_json_lines, found))


def _write_json(found: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    """An array, with a record on each line."""
    before = b"["
    for lines in in_turn(_json_lines, found):
        out.write(before + b"\n" + lines.to_pybytes()[:-1].replace(b"\n", b",\n"))
        before = b","
    out.write(b"[]\n" if before == b"[" else b"\n]\n")


def _as_table(records: pa.RecordBatch, nested: bool) -> pa.RecordBatch:
    """The columns that say which translation a row is, and then the results.

    If the input is a table, the first are its own, of which a result replaces only an earlier result.
    Only a format that can hold `nested` columns has the words, and findings that are more than text.
    """
    given = dict(zip(records.schema.names, records.columns, strict=True)) | {"key": keys_of(records)}
    results = {name: column for name, column in given.items() if name not in (*_OF_THE_INPUT, "cells")}
    if "findings" in results:  # They come last, since they are long.
        findings = results.pop("findings")
        if "head" not in results:  # There is no figure to sort by.
            results["critical"] = pa.array(critical_kinds(records)[0])
        results["findings"] = findings if nested else reasons(findings)
    if not nested:
        results.pop("words", None)
    if "score" in results and not nested:
        del results["p_correct"]  # A model has one or the other.
    if "cells" not in given:
        return pa.record_batch({name: given[name] for name in _OF_THE_INPUT if name in given} | results)
    cells = list(zip(given["cells"].type.names, given["cells"].flatten(), strict=True))
    for name, pattern in ("head", _EARLIER_SCORES), ("findings", _EARLIER_CHECK):
        header = "".join(column.replace("\t", " ") + "\t" for column, _ in cells)
        if name in results and (earlier := pattern.search(header)):
            del cells[header.count("\t", 0, earlier.start()) : header.count("\t", 0, earlier.end())]
    for name, column in results.items():
        while name in dict(cells):
            name = f"cemt_{name}"
        cells.append((name, column))
    return pa.record_batch([column for _, column in cells], [name for name, _ in cells])


def _tables(found: Records, columns: Sequence[str], nested: bool = False) -> Iterator[pa.RecordBatch]:
    """At least one, so that an empty input gives a header."""
    table = None
    for records in found:
        yield (table := _as_table(records, nested))
    if table is None:
        yield pa.record_batch({name: pa.nulls(0) for name in columns})


def _write_delimited(found: Records, out: IO[bytes], columns: Sequence[str], delimiter: str) -> None:
    write_delimited(_tables(found, columns), out, delimiter)


def _write_workbook(found: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    write_workbook(_tables(found, columns), out)


def write_parquet(tables: Iterator[pa.RecordBatch | pa.Table], out: IO[bytes]) -> None:
    """Tables of one schema, of which there is at least one."""
    import pyarrow.parquet as pq

    first = next(tables)
    with pq.ParquetWriter(out, first.schema) as writer:
        writer.write(first)
        for table in tables:
            writer.write(table)


def _write_parquet(found: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    write_parquet(_tables(found, columns, nested=True), out)


WRITERS: dict[str, Writer] = {
    "jsonl": _write_json_lines,
    "json": _write_json,
    "csv": partial(_write_delimited, delimiter=","),
    "tsv": partial(_write_delimited, delimiter="\t"),
    "xlsx": _write_workbook,
    "parquet": _write_parquet,
}
