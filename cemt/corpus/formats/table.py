"""A CSV or TSV table with named columns, as spreadsheets and scripts save it."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.batch import Label
from cemt.corpus.formats.fields import numbers
from cemt.corpus.formats.input import Input, column_option
from cemt.corpus.formats.table_header import Z_SCORE, Header, header_of
from cemt.corpus.formats.table_rows import QUOTED_CELL, Row, in_blocks, in_lists, is_quoted, read_rows
from cemt.corpus.lists import NO_NUMBER, Lists, Scores
from cemt.corpus.result_columns import FORMULA_START, REVIEW_COLUMNS
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged, offsets_of

_LABELS = {
    "reference": Label.REFERENCE | Label.HTER,
    "rating": Label.RATING,
    "tags": Label.TAGS,
    "source_tags": Label.SOURCE_TAGS,
}
_GUARDED_FORMULA = rf"(^|[;\n])'({FORMULA_START})"
_NO_TEXT = r"(?i)^\s*(#?n/a)?\s*$"


def read_table(file: Input) -> Iterator[Lists]:
    """Read a table's rows as lists, and keep all their cells for the results."""
    if not file.shows(r"\S"):
        return
    header = header_of(file)
    quoted = is_quoted(file, header)
    yield from lists_of_rows(read_rows(file, header, quoted), header, file, quoted)


def lists_of_rows(rows: Iterator[Row], header: Header, file: Input, quoted: bool) -> Iterator[Lists]:
    """Make blocks of lists from a table's or a sheet's rows. Unless `quoted`, cells may have quotes left."""
    if (
        header.named("score")
        and not {"score", "rating"} & file.columns.keys()
        and not header.matching(Z_SCORE)
    ):
        message = (
            "the column `score` is not read, as it could be anyone's. If it is the system's total, give "
            f"{column_option('score', 'score')}. If it is people's, give {column_option('rating', 'score')}."
        )
        file.warn_once(header.row + 1, message)
    if header.by_order:
        source, translation = header.by_order
        file.warn_once(header.row + 1, f"{translation!r} is taken as the translation of {source!r}.")
    for block in in_blocks(in_lists(rows, header), file):
        _check_lists(block, header, file)
        for scored, run in groupby(block, lambda rows: _has_totals(rows, header)):
            yield _lists(list(run), header, quoted, scored, file)


def table_labels(file: Input) -> Label:
    """The labels that a table has columns for."""
    return Label(sum(_LABELS.get(role, 0) for role in header_of(file).roles))


def _check_lists(block: list[list[Row]], header: Header, file: Input) -> None:
    """Warn if rows stay apart only because their keys differ, though a rank or system would join them."""
    roles = header.roles
    indices = roles.get("rank") or roles.get("system")
    if indices and {"key", "source"} <= roles.keys() and all(len(rows) == 1 for rows in block):
        pairs = {(row.cells[roles["source"][0]], row.cells[indices[0]]) for [row] in block}
        if len(dict(pairs)) < len(pairs):
            message = "rows with one source make no list, as their keys differ. To join them, give"
            file.warn_once(header.row + 1, f"{message} {column_option('key', '')}.")


def _has_totals(rows: list[Row], header: Header) -> bool:
    """Whether every row of a list has the system's score. If one lacks it, none is used."""
    indices = header.roles.get("score")
    return bool(indices and not any(NO_NUMBER.match(row.cells[indices[0]].strip()) for row in rows))


def _lists(grouped: list[list[Row]], header: Header, quoted: bool, scored: bool, file: Input) -> Lists:
    row_numbers, lines, cells = zip(*(row for rows in grouped for row in rows), strict=True)
    columns = [_column(written, quoted) for written in zip(*cells, strict=True)]
    if header.names[-4:] == REVIEW_COLUMNS[-4:]:  # The page has kept its text from being run.
        columns = [pc.replace_substring_regex(column, _GUARDED_FORMULA, r"\1\2") for column in columns]
    roles = {role: columns[indices[0]] for role, indices in header.roles.items()}
    lists = Lists(file.name, np.array(lines), offsets_of(list(map(len, grouped))), roles["translation"])
    lists.cells = pa.record_batch(columns, header.names)
    lists.rows = np.array(row_numbers)
    if "key" in roles:
        keys = pc.utf8_trim_whitespace(roles["key"].take(lists.offsets[:-1])).to_pylist()
        lists.keys = pa.array([orjson.dumps(key) if key else None for key in keys], pa.string())
    if "source" in roles:
        lists.sources = _first_filled(roles["source"], lists)
    if "document" in roles:
        lists.documents = pc.utf8_trim_whitespace(_first_filled(roles["document"], lists))
    if "system" in roles:
        lists.systems = pc.utf8_trim_whitespace(roles["system"])
        lists.scores = None if "rank" in roles else named_system_scores(lists)
    if scored:
        lists.totals = _decimals(roles["score"], "score", lists)
    _add_labels(lists, header, columns, file)
    return lists


def _column(written: tuple[str, ...], quoted: bool) -> pa.Array:
    cells = pa.array(written, pa.string())
    if quoted:
        return cells
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(pc.match_substring_regex(cells, QUOTED_CELL), inner, cells)


def _first_filled(cells: pa.Array, lists: Lists) -> pa.Array:
    """Each list's first cell that is not blank, if it has one."""
    if len(cells) == len(lists):
        return cells
    blank = np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), ""))
    return cells.take(np.lexsort((blank, Ragged.numbering(np.diff(lists.offsets)).rows))[lists.offsets[:-1]])


def named_system_scores(lists: Lists) -> Scores | None:
    """Scores that tell the systems apart: in a list of several, a hypothesis has `system=NAME`."""
    assert lists.systems is not None
    sizes = np.diff(lists.offsets)
    if not (several := (sizes > 1).repeat(sizes)).any():
        return None
    encoded = lists.systems.filter(several).dictionary_encode()
    ids = Ragged(np.array(encoded.indices), offsets_of(several))
    names = Vocabulary(f"system={name}" for name in encoded.dictionary.to_pylist())
    return Scores(names, ids, np.ones(len(ids.tokens)))


def _decimals(cells: pa.Array, role: str, lists: Lists) -> np.ndarray:
    """The cells as numbers, with NaN where there is none."""
    cells = pc.utf8_trim_whitespace(cells)
    absent = np.asarray(pc.match_substring_regex(cells, NO_NUMBER.pattern))
    written = pc.replace_substring(pc.replace_substring(pc.if_else(absent, "0", cells), ",", "."), "−", "-")
    return np.where(absent, np.nan, numbers(written, role, lists))


def _add_labels(lists: Lists, header: Header, columns: list[pa.Array], file: Input) -> None:
    """Read the columns of labels. A fault in one is only noted, as the user may have no use for it."""

    def filled(index: int) -> pa.Array:
        return pc.if_else(pc.match_substring_regex(columns[index], _NO_TEXT), None, columns[index])

    if indices := header.roles.get("reference"):
        rows = list(zip(*(filled(index).to_pylist() for index in indices), strict=True))
        distinct = (dict.fromkeys(rows[start:stop]) for start, stop in pairwise(lists.offsets.tolist()))
        references = [[text for row in cells for text in row if text] or [""] for cells in distinct]
        lists.references = pa.array(references, pa.list_(pa.string()))
        if (others := header.unread_post_edits) and "reference" not in file.columns:
            names = " or ".join(repr(header.names[index]) for index in (indices[0], others[0]))
            message = f"the references could be {names}. Choose with {column_option('reference')}."
            lists.label_errors["references"] = str(file.error(header.row + 1, message))
    if indices := header.roles.get("rating"):
        try:
            lists.ratings = _decimals(columns[indices[0]], "rating", lists)
        except InputError as error:
            lists.label_errors["ratings"] = str(error)
    if indices := header.roles.get("tags"):
        lists.tags = filled(indices[0])
    if indices := header.roles.get("source_tags"):
        lists.source_tags = filled(indices[0])
