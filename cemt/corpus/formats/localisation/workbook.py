"""An Excel workbook, whose sheets are read as tables."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

import pyarrow as pa

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation.segments import Status, places_of
from cemt.corpus.formats.localisation.xml_reading import MAX_TAG_BYTES, read_opening
from cemt.corpus.formats.table import lists_of_rows
from cemt.corpus.formats.table_header import TITLE_ROWS, Header, check_roles, language_of, sheet_header
from cemt.corpus.formats.table_rows import Row
from cemt.corpus.languages import declared, matching_tags
from cemt.corpus.lists import Lists
from cemt.errors import InputError

P_CORRECT, NEEDS_REVIEW = "cemt_p_correct", "cemt_needs_review"  # columns of the annotated copy
MAX_UNPACKED_BYTES = 500_000_000
MAX_PARTS = 10_000
MAX_COLUMNS = 1000
MAX_ROWS = 1_048_576  # Excel's
_SAVE_AGAIN = "Save it from Excel or LibreOffice as .xlsx, without a password. Unpack any other archive."


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet that has translations. `file` names it in messages."""

    cells: Any  # openpyxl's worksheet
    header: Header
    file: Input


@contextmanager
def reading(file: Input) -> Iterator[None]:
    """Turn what a damaged workbook raises in zipfile and openpyxl into an InputError."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of what openpyxl would lose if it saved
            yield
    except InputError:
        raise
    except (
        BadZipFile,
        ZlibError,
        EOFError,
        OSError,
        LookupError,
        ValueError,
        TypeError,
        SyntaxError,
        RuntimeError,
    ):
        raise InputError(f"{file.name} is no workbook, or a damaged one. {_SAVE_AGAIN}") from None


def open_sheets(file: Input, data: bytes) -> list[Sheet]:
    """Return the visible sheets that have a column of translations. A file that is named must have one."""
    from openpyxl import load_workbook

    with reading(file):
        _check_archive(ZipFile(io.BytesIO(data)), file)
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        sheets = []
        for cells in book.worksheets:
            cells.reset_dimensions()  # Many programs write wrong ones.
            part = file.part(f"sheet {cells.title!r}")
            first_rows = list(islice(_texts(cells, part), TITLE_ROWS + 1))
            if cells.sheet_state == "visible" and any(map(any, first_rows)):
                sheets.append(Sheet(cells, sheet_header(first_rows, _columns(first_rows, file)), part))
    tables = [sheet for sheet in sheets if "translation" in sheet.header.roles]
    for sheet in tables or ([] if file.is_in_folder else sheets[:1]):
        check_roles(sheet.header, sheet.file)
    for sheet in sheets:
        if sheet not in tables:
            sheet.file.warn_once(1, "no column is named as the translations, so this sheet is not read.")
    return tables


def _columns(first_rows: list[list[str]], file: Input) -> Mapping[str, Sequence[str]]:
    """Return the columns that the user chose: by their names, or by naming the languages of both."""
    names = [name for row in first_rows for name in row]
    by_language = {
        role: [names[index] for index in matching_tags(list(map(language_of, names)), tag)][:1]
        for role, tag in (("source", file.languages.source), ("translation", file.languages.target))
        if tag
    }
    return {**(by_language if len(by_language) == 2 and all(by_language.values()) else {}), **file.columns}


def _check_archive(archive: ZipFile, file: Input) -> None:
    """Refuse an archive that is too large, or whose XML declares entities.

    zipfile unpacks no more of a part than its stated size.
    """
    parts = archive.infolist()
    if len(parts) > MAX_PARTS or sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{file.name} passes the limit of {MAX_UNPACKED_BYTES // 10**6} MB unpacked, or of "
            f"{MAX_PARTS:,} parts. Split it, or save the sheet as CSV."
        )
    for part in parts:
        if part.file_size and part.filename.endswith((".xml", ".rels")):
            with archive.open(part) as stream:
                read_opening(stream.read(MAX_TAG_BYTES), f"{file.name}, part {part.filename}")


def _texts(cells: Any, file: Input) -> Iterator[list[str]]:
    """Yield each row's cells as text, up to its last filled one. A formula gives its saved value."""
    from openpyxl.utils.escape import unescape

    for line, values in enumerate(cells.iter_rows(values_only=True), 1):
        if line > MAX_ROWS or any(value is not None for value in values[MAX_COLUMNS:]):
            raise file.error(
                line, f"this passes the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Split it."
            )
        texts = [
            "" if value is None else unescape(value) if isinstance(value, str) else str(value)
            for value in values[:MAX_COLUMNS]
        ]
        while texts and not texts[-1]:
            texts.pop()
        yield texts


def _rows(sheet: Sheet) -> Iterator[Row]:
    """Yield the rows below the header that have a source or a translation, each as wide as the header."""
    header, width = sheet.header, len(sheet.header.names)
    sides = header.roles["translation"] + header.roles.get("source", [])
    below = islice(_texts(sheet.cells, sheet.file), header.row + 1, None)
    for number, texts in enumerate(below):
        cells = (texts + [""] * width)[:width]
        if any(cells[index].strip() for index in sides):
            yield Row(number, number + header.row + 2, cells)


def read_workbook(file: Input) -> Iterator[Lists]:
    """Read each sheet as a table. A sheet is a document, unless a column names those."""
    sheets = open_sheets(file, file.data())
    for index, sheet in enumerate(sheets):
        header = sheet.header
        names = (
            header.names[header.roles[role][0]] if role in header.roles else ""
            for role in ("source", "translation")
        )
        languages = declared(*map(language_of, names))
        blocks = lists_of_rows(_rows(sheet), header, sheet.file, quoted=True)
        while lists := _next_block(blocks, file):
            lists.languages, lists.rows, lists.places = languages, None, _places(lists, file.name, index)
            if len(sheets) > 1:  # Their columns may differ, so they make no one table.
                lists.cells = None
            if lists.documents is None:
                lists.documents = pa.repeat(sheet.cells.title, len(lists))
            yield lists


def _places(lists: Lists, file: str, sheet: int) -> pa.StructArray:
    """A row is known by its number. It waits for review if an earlier run has said so."""
    assert lists.cells is not None
    names, rows = lists.cells.schema.names, lists.lines.tolist()
    marks = (
        lists.cells.column(names.index(NEEDS_REVIEW)).to_pylist()
        if NEEDS_REVIEW in names
        else [""] * len(rows)
    )
    statuses = [Status.WAITING if mark.lower() == "true" else Status.UNSTATED for mark in marks]
    passed = [P_CORRECT in names and mark.lower() == "false" for mark in marks]
    shared = {"file": file, "segment": None, "part": sheet, "optional": None}
    return places_of(
        {name: [value] * len(rows) for name, value in shared.items()}
        | {"start": rows, "end": rows, "status": statuses, "passed": passed}
    )


def _next_block(blocks: Iterator[Lists], file: Input) -> Lists | None:
    with reading(file):
        return next(blocks, None)
