"""Tables that a spreadsheet opens as they are meant: text stays text, and is never run as a formula."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from cemt.corpus.formats.localisation.notes import AUTHOR
from cemt.corpus.formats.localisation.workbook import MAX_ROWS
from cemt.corpus.formats.localisation.workbook_copy import CELL_CHARACTERS, escaped
from cemt.corpus.formats.localisation.xml_editing import fit_for_xml
from cemt.corpus.result_columns import FORMULA_START
from cemt.errors import InputError
from cemt.report.text import visible

# Where Excel's list separator is a semicolon, it starts a cell after each, whatever the quotes.
_FORMULA = rf"(^|[;\n])({FORMULA_START})"
_NEGATIVE = r"^-\d+([.,]\d+)?([eE][-+]?\d+)?$"


def _cells(table: pa.RecordBatch) -> list[pa.Array]:
    """Return the columns, with each list of tags as one text, and signs for control characters."""

    def cells(column: pa.Array) -> pa.Array:
        if pa.types.is_large_list(column.type):
            return pc.binary_join(column.cast(pa.large_list(pa.string())), " ")
        return visible(column) if pa.types.is_string(column.type) else column

    return list(map(cells, table.columns))


def _as_text(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before whatever would start a formula, except a negative number."""
    if not pa.types.is_string(cells.type):
        return cells
    marked = pc.replace_substring_regex(cells, _FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(cells, _NEGATIVE), cells, marked)


def write_delimited(
    tables: Iterable[pa.RecordBatch], out: IO[bytes], delimiter: str, header: bool = True
) -> None:
    """Write CSV or TSV. The header starts with the byte-order mark that Excel needs to read UTF-8."""
    options = csv.WriteOptions(include_header=False, delimiter=delimiter)
    for index, table in enumerate(tables):
        if index == 0 and header:
            names = _as_text(visible(pa.array(table.schema.names))).to_pylist()
            quoted = (
                '"{}"'.format(name.replace('"', '""')) if re.search(r'[",;\t\n]', name) else name
                for name in names
            )
            out.write(BOM_UTF8 + delimiter.join(quoted).encode() + b"\n")
        csv.write_csv(pa.record_batch(list(map(_as_text, _cells(table))), table.schema.names), out, options)


def write_workbook(tables: Iterable[pa.RecordBatch], out: IO[bytes]) -> None:
    """Write an Excel workbook of one sheet."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    book.properties.creator = book.properties.lastModifiedBy = AUTHOR
    sheet = book.create_sheet("cemt")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = fit_for_xml(escaped(value))
        if len(text) > CELL_CHARACTERS:
            raise InputError(
                f"A workbook's cell holds {CELL_CHARACTERS:,} characters at most. Write .csv instead."
            )
        text_cell = WriteOnlyCell(sheet, text)
        text_cell.data_type = "s"  # also if it starts with `=`
        return text_cell

    rows = 1  # the header
    try:
        for index, table in enumerate(tables):
            if index == 0:
                sheet.append(list(map(cell, visible(pa.array(table.schema.names)).to_pylist())))
            if (rows := rows + len(table)) > MAX_ROWS:
                raise InputError(
                    f"A workbook holds {MAX_ROWS:,} rows at most. Write .csv or .parquet instead."
                )
            for row in zip(*(column.to_pylist() for column in _cells(table)), strict=True):
                sheet.append(list(map(cell, row)))
    finally:
        sheet.close()
    book.save(out)


def check_replaceable_workbook(path: Path) -> None:
    """Refuse to overwrite a workbook that cemt did not save last: its sheets and formatting would be lost."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as stream:
            is_copy = ZipFile(stream).comment == AUTHOR.encode()
            author = AUTHOR if is_copy else load_workbook(stream, read_only=True).properties.lastModifiedBy
    except (BadZipFile, KeyError, ValueError, OSError):
        author = None
    if author != AUTHOR:
        raise InputError(f"{path} is a workbook of your own, which would be lost. Choose a new --output.")
