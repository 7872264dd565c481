"""A table's rows, and the lists that a `rank` or `system` column makes of them."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

import orjson
import pyarrow.compute as pc

from cemt.corpus.formats.fields import NUMBER
from cemt.corpus.formats.input import IF_PLAIN, Input
from cemt.corpus.formats.order import on_disk
from cemt.corpus.formats.table_header import Header, fits
from cemt.corpus.limits import LIST_TOO_LARGE, MAX_CHARACTERS
from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES
from cemt.corpus.result_columns import has_result_columns
from cemt.files import reading

QUOTED_CELL = r'^"[^"]*(""[^"]*)+"$'  # a cell of TSV that can only be a spreadsheet's quoting
# The n-th row of a sentence with one rank, or of one system, is in that sentence's n-th list.
_IN_LISTS = """
    SELECT min(line) OVER (PARTITION BY sentence, nth) AS first, text FROM (
        SELECT *, row_number() OVER (PARTITION BY sentence, slot ORDER BY line) AS nth FROM rows
    ) ORDER BY first, rank, line
"""


class Row(NamedTuple):
    """One row of a table, below the header."""

    number: int  # among the rows, from 0
    line: int  # where in the file it starts
    cells: list[str]


def is_quoted(file: Input, header: Header) -> bool:
    """Whether to read the table with CSV's quoting.

    TSV is as often written without quoting, and then a sentence may start with a quotation mark.
    """
    if header.delimiter != "\t" or file.head[header.row].startswith('"'):
        return True
    is_likely = has_result_columns(file.head[header.row]) or not fits(file, header, quoted=False)
    return is_likely and fits(file, header, quoted=True)


def read_rows(file: Input, header: Header, quoted: bool) -> Iterator[Row]:
    """The rows below the header, each as wide as that. Empty rows at the end are no sentences."""
    texts = chain.from_iterable(
        pc.binary_join_element_wise(block, "", "\n").to_pylist() for block in file.blocks
    )
    reader = header.reader(islice(texts, header.row + 1, None), quoted)
    number = 0
    line = header.row + 2
    width = len(header.names)
    waiting = []  # blank rows, which count only if a filled one follows
    needed = max(header.roles["translation"] + header.roles.get("source", []))
    try:
        for cells in reader:
            if width == 1 or len(cells) > 1 or "".join(cells).strip():
                # A row may go without its last cells if they are empty.
                if len(cells) != width:
                    if cells and (any(cells[width:]) or len(cells) <= needed or cells[-1].count('"') % 2):
                        raise csv.Error(f"it has {len(cells)} cells, and the header {width}")
                    cells = (cells + [""] * width)[:width]
                waiting.append(Row(number, line, cells))
                number += 1
                if any(map(str.strip, cells)):
                    yield from waiting
                    waiting.clear()
            line = header.row + 2 + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            message = (
                f"a cell passes the limit of {MAX_CHARACTERS:,} characters. Close its quotes, or split it."
            )
            raise file.error(line, message) from None
        message = f"cannot read this row: {error}. Save it as CSV, with quotes where a cell needs them."
        raise file.error(line, f"{message} {IF_PLAIN}") from None


def in_lists(rows: Iterator[Row], header: Header) -> Iterator[Iterable[Row]]:
    """Each list's rows, by rank. Lists come in the order of their first rows, wherever the others stand."""
    if not {"rank", "system"} & header.roles.keys():
        yield from zip(rows)
        return
    with on_disk(_rows_to_sort(rows, header), "sentence, slot, rank, line, text") as database:
        for _, group in groupby(database.execute(_IN_LISTS), itemgetter(0)):
            yield (Row(*orjson.loads(text)) for _, text in group)


def in_blocks(lists: Iterator[Iterable[Row]], file: Input) -> Iterator[list[list[Row]]]:
    """Gather each list's rows into blocks of whole lists. The last block may be empty."""
    block: list[list[Row]] = []
    block_size = 0
    for rows in lists:
        list_rows: list[Row] = []
        list_size = 0
        for row in rows:
            list_rows.append(row)
            list_size += sum(map(len, row.cells)) + len(row.cells)
            if len(list_rows) > MAX_HYPOTHESES:
                raise file.error(list_rows[0].line, LIST_TOO_LONG)
            if list_size > reading.MAX_LINE_CHARACTERS:
                raise file.error(list_rows[0].line, LIST_TOO_LARGE)
        block.append(list_rows)
        block_size += list_size
        if block_size >= reading.BLOCK_CHARACTERS:
            yield block
            block, block_size = [], 0
    yield block


def _rows_to_sort(rows: Iterator[Row], header: Header) -> Iterator[tuple]:
    """For each row: its sentence, its slot in a list (a rank or system), its rank, its line and itself.

    A sentence is known by its document, key and source, and beside a rank by its system too.
    """
    roles = header.roles
    ranked = "rank" in roles
    key_before, source_before = None, ""
    for row in rows:
        document, key, source, system, rank = (
            [row.cells[index].strip() for index in roles.get(role, [])]
            for role in ("document", "key", "source", "system", "rank")
        )
        if source == [""] and any(key) and key == key_before:  # A spreadsheet's merged cells are blank.
            source = [source_before]
        key_before, source_before = key, "".join(source)
        written = "".join(rank[:1]).replace(",", ".")
        value = float(written) if re.fullmatch(NUMBER, written) else None
        slot = value if ranked else system[0] or None
        # A row with a blank key and source stands alone. Without those columns, `nth` parts the lists.
        known = any(key + source) or not key + source
        sentence = [document, key, source, system * ranked] if known and slot is not None else row.line
        yield orjson.dumps(sentence), slot, value, row.line, orjson.dumps(tuple(row))
