"""A CSV or TSV table with named columns, as spreadsheets and scripts save it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt import files
from cemt.corpus.formats.fields import numbers
from cemt.corpus.formats.input import IF_PLAIN, Input, option
from cemt.corpus.limits import LIST_TOO_LARGE, MAX_CHARACTERS
from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES, NO_RATING, Lists
from cemt.errors import InputError

_TITLE_ROWS = 4
_NAMES = {  # in lower case, without spaces, hyphens and underscores
    "text": r"hypothesis|hyp|translation|mt|machinetranslation|mtoutput|output|prediction",
    "source": r"source|src|original|sourcetext",
    "reference": r"(references?|ref)(\d*|[a-d]|translation)",
    "target": r"target|tgt|targettext",
    "key": r"key",
    "id": r"id|seg(ment)?id|sent(ence)?id",
    "score": r"score",
    "rating": r"rating",
    "tags": r"tags",
}
_SHAPE = "Name the columns in the first row: `translation`, and perhaps `source`, `reference` and `key`."
_QUOTED = r'^"[^"]*(""[^"]*)+"$'  # a cell of TSV that can only be a spreadsheet's quoting


class _Header(NamedTuple):
    row: int
    delimiter: str
    width: int
    columns: dict[str, list[int]]


def _header(given: Input) -> _Header | None:
    """Of the first rows, that which names the most columns. `target` is the translation unless another is."""
    found = []
    for row, line in enumerate(given.head[: _TITLE_ROWS + 1]):
        for delimiter in "\t,;":
            cells = []
            with suppress(csv.Error):
                cells = [re.sub(r"[\s_-]", "", cell.lower()) for cell in next(_csv([line], delimiter), [])]
            columns: dict[str, list[int]] = {}
            for role, names in _NAMES.items():
                if places := [n for n, cell in enumerate(cells) if re.fullmatch(names, cell)]:
                    if role in ("target", "id"):
                        role = "key" if role == "id" else "reference" if "text" in columns else "text"
                    columns.setdefault(role, places)
            found += [_Header(row, delimiter, len(cells), columns)] if columns else []
    return max(found, key=lambda own: (len(own.columns), own.width > 1), default=None)


def _csv(lines: Iterator[str] | list[str], delimiter: str, quoted: bool = True) -> Any:
    dialect: Any = {"quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE, "delimiter": delimiter}
    return csv.reader(lines, strict=True, skipinitialspace=True, **dialect)


def _fits(given: Input, header: _Header, quoted: bool) -> bool:
    """Whether the first rows are as wide as the header. The last may be cut off."""
    widths: set[int] = set()
    rows = _csv([f"{line}\n" for line in given.head[header.row :]], header.delimiter, quoted)
    try:
        widths.update(len(row) for row in rows if len(row) > 1 or "".join(row).strip())
    except csv.Error:
        return widths == {header.width} and rows.line_num == len(given.head) - header.row > 100
    return widths == {header.width}


def is_table(given: Input) -> bool:
    header, named = _header(given), re.search(r"\.[ct]sv(\.\w+)?$", given.name.lower())
    below = [line for line in given.head[header.row + 1 :] if line.strip()] if header else []
    if header and named and "text" in header.columns:
        return True
    if header and len(header.columns) > 1 and (not below or '"' in below[0] or header.delimiter in below[0]):
        return True
    rows = header and header.width > 1 and below and (len(header.columns) > 1 or _fits(given, header, True))
    if rows or (named and given.shows(r"\t" if "tsv" in named[0] else "[,;\t]")):
        raise InputError(
            f"{given.name} may be a table. {_SHAPE} Or give {option('format', 'table')}. {IF_PLAIN}"
        )
    return False


def read_table(given: Input) -> Iterator[Lists]:
    if not given.shows(r"\S"):
        return
    header = _header(given)
    if not header or "text" not in header.columns:
        message = f"no column holds the translations. {_SHAPE} {IF_PLAIN}"
        raise given.error(header.row + 1 if header else 1, message)
    for role, places in header.columns.items():
        if len(places) > 1 and role != "reference":
            message = (
                f"columns {places[0] + 1} and {places[1] + 1} have names that mean the same. Rename one."
            )
            raise given.error(header.row + 1, message)
    # TSV is as often written without quoting, and then a sentence may start with a quotation mark.
    quoted = header.delimiter != "\t" or given.head[header.row].startswith('"')
    quoted = quoted or (not _fits(given, header, False) and _fits(given, header, True))
    keys, size = header.columns.get("key"), 0
    held: list[tuple[int, list[str]]] = []
    for _, own in groupby(
        _rows(given, header, quoted), lambda row: (keys and row[1][keys[0]].strip()) or row[0]
    ):
        first, before = len(held), size
        for row in own:
            held.append(row)
            size += sum(map(len, row[1])) + len(row[1])
            if len(held) - first > MAX_HYPOTHESES:
                raise given.error(held[first][0], LIST_TOO_LONG)
            if size - before > files.MAX_LINE_CHARACTERS:
                raise given.error(held[first][0], LIST_TOO_LARGE)
        if size >= files.BLOCK_CHARACTERS:
            yield _lists(held, header, quoted, given)
            held, size = [], 0
    if held:
        yield _lists(held, header, quoted, given)


def _rows(given: Input, header: _Header, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row with its first line. Empty rows at the end are no sentences."""
    texts = chain.from_iterable(
        pc.binary_join_element_wise(own, "", "\n").to_pylist() for own in given.blocks
    )
    reader = _csv(islice(texts, header.row + 1, None), header.delimiter, quoted)
    line, width, empty = header.row + 2, header.width, []
    needed = max(header.columns["text"] + header.columns.get("source", []))
    try:
        for row in reader:
            if width == 1 or len(row) > 1 or "".join(row).strip():
                # A row may go without its last cells if they are empty.
                if len(row) != width:
                    if row and (any(row[width:]) or len(row) <= needed or row[-1].count('"') % 2):
                        raise csv.Error(f"it has {len(row)} cells, and the header {width}")
                    row = (row + [""] * width)[:width]
                empty.append((line, row))
                if any(map(str.strip, row)):
                    yield from empty
                    empty.clear()
            line = header.row + 2 + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            message = (
                f"a cell passes the limit of {MAX_CHARACTERS:,} characters. Close its quotes, or split it."
            )
            raise given.error(line, message) from None
        message = f"cannot read this row: {error}. Save it as CSV, with quotes where a cell needs them."
        raise given.error(line, f"{message} {IF_PLAIN}") from None


def _lists(rows: list[tuple[int, list[str]]], header: _Header, quoted: bool, given: Input) -> Lists:
    def column(place: int) -> pa.Array:
        cells = pa.array([row[place] for _, row in rows], pa.string())
        if not quoted:
            inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
            cells = pc.if_else(pc.match_substring_regex(cells, _QUOTED), inner, cells)
        return pc.ascii_trim_whitespace(cells)

    def decimal(role: str, cells: pa.Array) -> np.ndarray:
        return numbers(pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-"), role, lists)

    cells = {role: column(places[0]) for role, places in header.columns.items()}
    blank = {role: np.asarray(pc.equal(own, "")) for role, own in cells.items()}
    new = np.ones(len(rows), bool)
    if "key" in cells:
        new[1:] = blank["key"][1:] | np.asarray(pc.not_equal(cells["key"][1:], cells["key"][:-1]))
    starts = np.flatnonzero(new)
    lists = Lists(
        given.name, np.array([line for line, _ in rows]), np.append(starts, len(rows)), cells["text"]
    )
    if "key" in cells:
        keys = cells["key"].take(starts).to_pylist()
        lists.keys = pa.array([orjson.dumps(key) if key else None for key in keys], pa.string())
    if "source" in cells:
        lists.sources = cells["source"].take(starts)
        other = (
            np.asarray(pc.not_equal(lists.sources.take(new.cumsum() - 1), cells["source"])) & ~blank["source"]
        )
        if other.any():
            message = (
                "this row has the key of the one before, but another source. Give each source its own key."
            )
            raise lists.error(int(other.argmax()), message)
    if places := header.columns.get("reference"):
        references = zip(*(column(place).take(starts).to_pylist() for place in places), strict=True)
        lists.references = pa.array(
            [[*filter(None, own)] or [""] for own in references], pa.list_(pa.string())
        )
        lists.blank_is_missing = True
    if "score" in cells:
        lists.totals = decimal("score", cells["score"])
    if "rating" in cells:
        unrated = np.asarray(pc.match_substring_regex(cells["rating"], NO_RATING))
        lists.ratings = np.where(
            unrated, np.nan, decimal("rating", pc.if_else(unrated, "0", cells["rating"]))
        )
    if "tags" in cells:
        lists.tags = pc.if_else(blank["tags"], None, cells["tags"])
    return lists
