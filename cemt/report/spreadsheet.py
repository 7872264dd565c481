"""Decisions as a table that a spreadsheet opens as it is meant."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cemt.report.shown import keys_of, visible

DELIMITERS = {"csv": ",", "tsv": "\t"}
_COLUMNS = {
    "id": pa.int64(),
    "key": pa.string(),
    "rank": pa.int64(),
    "source": pa.string(),
    "text": pa.string(),
    "head": pa.string(),
}
# Where Excel's list separator is a semicolon, it starts a cell after each, whatever the quotes.
_FORMULA = r'(^|[;\n])(\s*"?[=+\-@＝＋－＠]|\t)'


def write_table(decided: Iterable[pa.RecordBatch], output: str, kind: str, out: IO[bytes]) -> None:
    """A row a record, with the sentence model's `output` and without its words."""
    schema = pa.schema(_COLUMNS | {output: pa.float64(), "accept": pa.bool_()})
    options = csv.WriteOptions(include_header=False, delimiter=DELIMITERS[kind])
    header = (
        BOM_UTF8 + DELIMITERS[kind].join(schema.names).encode() + b"\n"
    )  # Excel needs the mark for UTF-8.
    for records in decided:
        texts = {
            "key": keys_of(records),
            "source": visible(records["source"]),
            "text": visible(records["text"]),
        }
        columns = [_as_text(texts[name]) if name in texts else records[name] for name in schema.names]
        out.write(header)
        csv.write_csv(pa.record_batch(columns, schema=schema), out, options)
        header = b""
    out.write(header)


def _as_text(cells: pa.Array) -> pa.Array:
    """An apostrophe before whatever would start a formula."""
    return pc.replace_substring_regex(cells, _FORMULA, r"\1'\2")
