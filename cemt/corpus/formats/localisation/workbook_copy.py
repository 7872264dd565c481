"""A workbook's annotated copy. Cells are added to the sheets' XML, and all else stays as it is.

Saving through a spreadsheet library would lose charts, pictures and the values of formulas.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from zipfile import ZipFile

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation.notes import AUTHOR, Verdict
from cemt.corpus.formats.localisation.workbook import NEEDS_REVIEW, P_CORRECT, Sheet, open_sheets, reading
from cemt.corpus.formats.localisation.xml_editing import (
    Fragment,
    edit_element,
    opening_tag,
    spliced,
    text_element,
)
from cemt.corpus.formats.localisation.xml_reading import Element, read_opening, read_units

COLUMNS = P_CORRECT, NEEDS_REVIEW, f"{AUTHOR}_notes"
_COLOUR = "FFFFC59E"
_STYLES = "xl/styles.xml"
CELL_CHARACTERS = 32_767

Value = str | float | bool | None


def escaped(text: str) -> str:
    """Escape what Excel would read as the code of a character, such as `_x0041_`."""
    return re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)


def annotate_workbook(file: Input, verdicts: Iterable[Verdict]) -> Iterator[bytes]:
    """Yield the copy, with cemt's columns in each sheet of translations, and `cemt` as the zip's comment."""
    data, copy = file.data(), io.BytesIO()
    sheets = open_sheets(file, data)
    by_sheet: list[dict[int, Verdict]] = [{} for _ in sheets]
    for verdict in verdicts:
        by_sheet[verdict.part][verdict.start] = verdict
    with reading(file), ZipFile(io.BytesIO(data)) as archive, ZipFile(copy, "w") as out:
        changed, style = {}, None
        if sheets and _STYLES in archive.namelist():
            changed[_STYLES], style = _with_colour(archive.read(_STYLES))
        for sheet, by_row in zip(sheets, by_sheet, strict=True):
            path = sheet.cells._worksheet_path
            changed[path] = _annotated_sheet(archive.read(path), sheet, by_row, style)
        for part in archive.infolist():
            out.writestr(part, changed.get(part.filename) or archive.read(part.filename))
        out.comment = AUTHOR.encode()
    yield copy.getvalue()


def _with_colour(data: bytes) -> tuple[bytes, int | None]:
    """Return the styles with one for coloured cells, and its index. An earlier run's is used again."""
    styles = Fragment(data)
    fills, formats, prefix = styles.root.child("fills"), styles.root.child("cellXfs"), styles.root.prefix
    if not (fills and formats):
        return data, None

    def index_in(holder: Element, matches: list[bool], xml: str) -> int:
        if not any(matches):
            styles.wrap_content(holder, "", xml)
            styles.set(holder, "count", str(len(matches) + 1))
        return [*matches, True].index(True)

    has_colour = [
        any(colour.attributes.get("rgb") == _COLOUR for colour in fill.descendants("fgColor"))
        for fill in fills.children()
    ]
    pattern = (
        f'<{prefix}patternFill patternType="solid"><{prefix}fgColor rgb="{_COLOUR}"/></{prefix}patternFill>'
    )
    fill = index_in(fills, has_colour, f"<{prefix}fill>{pattern}</{prefix}fill>")
    wanted = {"numFmtId": "0", "fontId": "0", "fillId": str(fill), "borderId": "0", "applyFill": "1"}
    matches = [style.attributes == wanted for style in formats.children()]
    index = index_in(formats, matches, opening_tag(f"{prefix}xf", wanted, "/>"))
    return styles.result(), index


def _numbered(elements: Iterable[Element]) -> Iterator[tuple[int, Element]]:
    """Yield rows, or a row's cells, with their numbers from 1. One without a number follows the last."""
    from openpyxl.utils import column_index_from_string

    number = 0
    for element in elements:
        place = element.attributes.get("r", "")
        letters = place.rstrip("0123456789")
        number = column_index_from_string(letters) if letters else int(place or number + 1)
        yield number, element


def _annotated_sheet(data: bytes, sheet: Sheet, verdicts: Mapping[int, Verdict], style: int | None) -> bytes:
    codec = read_opening(data, sheet.file.name)[2]
    rows, width = {}, len(sheet.header.names)
    for number, row in _numbered(read_units(data, sheet.file.name, ("row",), ("worksheet", "sheetData"))):
        rows[number] = row.start, row.end
        width = max([width, *(column for column, cell in _numbered(row.children("c")) if cell.content)])
    # An earlier run's columns are used again, wherever they stand now.
    columns = {name: sheet.header.names.index(name) + 1 for name in COLUMNS if name in sheet.header.names}
    for name in (
        COLUMNS if any(verdict.p_correct is not None for verdict in verdicts.values()) else COLUMNS[1:]
    ):
        if name not in columns:
            columns[name] = width = width + 1
    edits = []
    for number, place in rows.items():
        values: Iterable[Value] = COLUMNS
        if verdict := verdicts.get(number):
            p_correct = None if verdict.p_correct is None else round(verdict.p_correct, 3)
            values = p_correct, verdict.needs_review, verdict.note[:CELL_CHARACTERS] or None
        elif number != sheet.header.row + 1:
            continue
        cells = {columns[name]: value for name, value in zip(COLUMNS, values, strict=True) if name in columns}
        colour = style if verdict and verdict.needs_review else None
        edits.append(edit_element(data, codec, *place, partial(_set_cells, number, cells, colour)))
    return _with_dimension(b"".join(spliced(data, edits)), width, max(rows))


def _set_cells(number: int, values: Mapping[int, Value], style: int | None, fragment: Fragment) -> None:
    """Put values into a row by their columns. A row's cells must stand in order."""
    row = fragment.root
    fragment.set(row, "spans", "")  # a hint of which columns it has
    cells = dict(_numbered(row.children("c")))
    for column in values.keys() & cells.keys():
        fragment.remove(cells.pop(column))
    for column, value in sorted(values.items()):
        before = cells.get(max((other for other in cells if other < column), default=0))
        xml = _cell(row.prefix, column, number, value, style)
        if before:
            fragment.insert_after(before, xml)
        else:
            fragment.wrap_content(row, xml, "")


def _cell(prefix: str, column: int, row: int, value: Value, style: int | None) -> str:
    from openpyxl.utils import get_column_letter

    attributes = {"r": f"{get_column_letter(column)}{row}"} | ({} if style is None else {"s": str(style)})
    content = ""
    if isinstance(value, str):
        attributes["t"] = "inlineStr"  # It is never a formula.
        content = f"<{prefix}is>{text_element(f'{prefix}t', escaped(value))}</{prefix}is>"
    elif value is not None:
        attributes["t"] = "b" if isinstance(value, bool) else "n"
        content = text_element(f"{prefix}v", f"{value:g}")
    return f"{opening_tag(f'{prefix}c', attributes)}{content}</{prefix}c>"


def _with_dimension(data: bytes, columns: int, rows: int) -> bytes:
    """State the sheet's new size, beyond which some readers do not look, and let its filter reach as far."""
    from openpyxl.utils import get_column_letter

    last = get_column_letter(columns).encode()
    data = re.sub(rb'(<(?:\w+:)?autoFilter ref="\w+:)[A-Z]+', rb"\g<1>" + last, data, count=1)
    return re.sub(rb'(<(?:\w+:)?dimension ref=")[^"]*', rb"\g<1>A1:%b%d" % (last, rows), data, count=1)
