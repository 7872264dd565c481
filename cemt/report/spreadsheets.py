"""Tables that a spreadsheet opens as they are meant: text stays text, and is never run as a formula."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cemt.errors import InputError
from cemt.report.shown import visible

# Where Excel's list separator is a semicolon, it starts a cell after each, whatever the quotes.
_FORMULA = r'(^|[;\n])(\s*"?[=+\-@＝＋－＠]|\t)'
_NEGATIVE = r"^-\d+([.,]\d+)?([eE][-+]?\d+)?$"
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767
_AUTHOR = "cemt"


def _cells(table: pa.RecordBatch) -> list[pa.Array]:
    """The columns, with each list of tags as one text, and signs for control characters."""

    def cells(column: pa.Array) -> pa.Array:
        if pa.types.is_large_list(column.type):
            return pc.binary_join(column.cast(pa.large_list(pa.string())), " ")
        return visible(column) if pa.types.is_string(column.type) else column

    return list(map(cells, table.columns))


def _as_text(cells: pa.Array) -> pa.Array:
    """An apostrophe before whatever would start a formula. A negative number is none."""
    if not pa.types.is_string(cells.type):
        return cells
    marked = pc.replace_substring_regex(cells, _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(cells, _NEGATIVE), cells, marked)


def write_delimited(tables: Iterable[pa.RecordBatch], out: IO[bytes], delimiter: str) -> None:
    """CSV or TSV, with the byte-order mark that Excel needs to read UTF-8."""
    options = csv.WriteOptions(include_header=False, delimiter=delimiter)
    for place, table in enumerate(tables):
        if not place:
            names = _as_text(visible(pa.array(table.schema.names))).to_pylist()
            quoted = (
                '"{}"'.format(name.replace('"', '""')) if re.search(r'[",;\t\n]', name) else name
                for name in names
            )
            out.write(BOM_UTF8 + delimiter.join(quoted).encode() + b"\n")
        csv.write_csv(pa.record_batch(list(map(_as_text, _cells(table))), table.schema.names), out, options)


def write_workbook(tables: Iterable[pa.RecordBatch], out: IO[bytes]) -> None:
    """An Excel workbook of one sheet."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, rows = Workbook(write_only=True), 1
    book.properties.creator = book.properties.lastModifiedBy = _AUTHOR
    sheet = book.create_sheet("cemt")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # Excel reads `_x0041_` as `A`, and XML has no place for the last two code points.
        text = re.sub("[\ufffe\uffff]", "\ufffd", re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", value))
        if len(text) > _CELL_CHARACTERS:
            raise InputError(
                f"A workbook's cell holds {_CELL_CHARACTERS:,} characters at most. Write .csv instead."
            )
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # also if it starts with `=`
        return made

    try:
        for place, table in enumerate(tables):
            if not place:
                sheet.append(list(map(cell, visible(pa.array(table.schema.names)).to_pylist())))
            if (rows := rows + len(table)) > _SHEET_ROWS:
                raise InputError(
                    f"A workbook holds {_SHEET_ROWS:,} rows at most. Write .csv or .parquet instead."
                )
            for row in zip(*(column.to_pylist() for column in _cells(table)), strict=True):
                sheet.append(list(map(cell, row)))
    finally:
        sheet.close()
    book.save(out)


def check_replaceable_workbook(path: Path) -> None:
    """A workbook that someone else made has sheets and formatting that ours would lose."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as stream:
            author = load_workbook(stream, read_only=True).properties.lastModifiedBy
    except (BadZipFile, KeyError, ValueError, OSError):
        author = None
    if author != _AUTHOR:
        raise InputError(f"{path} is a workbook of your own, which would be lost. Choose a new --output.")
