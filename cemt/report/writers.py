"""The registry of writers. An output's ending chooses one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO

import pyarrow as pa

from cemt.corpus.sharding import InputShard
from cemt.ops.launch import prefetch_map
from cemt.report.json_lines import json_lines
from cemt.report.record_tables import record_tables
from cemt.report.spreadsheets import write_delimited, write_workbook

Records = Iterable[pa.RecordBatch]  # They may have the columns that `with_input` adds.
# A writer takes the records, where to write them, and the columns to give a table that has no rows.
Writer = Callable[[Records, IO[bytes], Sequence[str]], None]

WRITERS: dict[str, Writer] = {}  # by ending; the first is the default
_DELIMITERS = {"csv": ",", "tsv": "\t"}


def writer(ending: str) -> Callable[[Writer], Writer]:
    """Register a function as the writer of files with this ending, for every command that writes records."""

    def register(write: Writer) -> Writer:
        WRITERS[ending] = write
        return write

    return register


def writer_of(ending: str, shard: InputShard | None) -> Writer:
    """Return the writer for a whole output, or for a shard's part. Only a table's first part has a header."""
    if shard and shard.index and ending in _DELIMITERS:
        return partial(_write_delimited, ending, False)
    return WRITERS[ending]


def write_parquet(tables: Iterator[pa.RecordBatch | pa.Table], out: IO[bytes]) -> None:
    """Write one or more tables of the same schema as one Parquet file."""
    import pyarrow.parquet as pq

    first = next(tables)
    with pq.ParquetWriter(out, first.schema) as parquet:
        parquet.write(first)
        for table in tables:
            parquet.write(table)


def _json_lines(records: pa.RecordBatch) -> pa.Buffer:
    names = [name for name in records.schema.names if name not in ("source", "cells", "place")]
    return json_lines(records.select(names))


@writer("jsonl")
def _write_json_lines(records: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    out.writelines(prefetch_map(_json_lines, records))


@writer("json")
def _write_json(records: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    """Write one array, with a record on each line."""
    separator = b"["
    for lines in prefetch_map(_json_lines, records):
        out.write(separator + b"\n" + lines.to_pybytes()[:-1].replace(b"\n", b",\n"))
        separator = b","
    out.write(b"[]\n" if separator == b"[" else b"\n]\n")


def _write_delimited(
    ending: str, header: bool, records: Records, out: IO[bytes], columns: Sequence[str]
) -> None:
    write_delimited(record_tables(records, columns), out, _DELIMITERS[ending], header)


WRITERS |= {ending: partial(_write_delimited, ending, True) for ending in _DELIMITERS}


@writer("xlsx")
def _write_workbook(records: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    write_workbook(record_tables(records, columns), out)


@writer("parquet")
def _write_parquet(records: Records, out: IO[bytes], columns: Sequence[str]) -> None:
    write_parquet(record_tables(records, columns, nested=True), out)
