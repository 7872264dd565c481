"""Putting lines in the order of their ids, in flat memory."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.corpus.formats.input import IF_PLAIN, Block, Input, option
from cemt.corpus.limits import LIST_TOO_LARGE
from cemt.corpus.lines import mark_last
from cemt.corpus.lists import LIST_TOO_LONG, MAX_HYPOTHESES
from cemt.errors import InputError
from cemt.files import reading

Numbered = tuple[Block, np.ndarray]  # lines, and the id of each
Row = tuple[Any, int, str]  # an id, where a line stands, and its text

_MAX_GAP = 1000


@contextmanager
def on_disk(rows: Iterable[tuple], columns: str = "id, line, text") -> Iterator[sqlite3.Connection]:
    """A temporary table `rows`, which SQLite sorts without holding it in memory."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.execute(f"CREATE TABLE rows ({columns})")
            database.executemany(f"INSERT INTO rows VALUES (?{', ?' * columns.count(',')})", rows)
            yield database
    except sqlite3.OperationalError as error:
        raise InputError(f"Cannot sort the input ({error}). Set TMPDIR to a folder with room.") from None


def blocks_of(rows: Iterable[Row]) -> Iterator[Numbered]:
    """Gather rows into blocks of lines, each with its lines' ids."""
    pending = []
    size = 0
    for row, last in mark_last(iter(rows)):
        pending.append(row)
        if (size := size + len(row[2])) >= reading.BLOCK_CHARACTERS or last:
            ids, lines, texts = zip(*pending, strict=True)
            yield Block(pa.array(texts, pa.string()), np.array(lines)), np.array(ids)
            pending, size = [], 0


def _sorted(blocks: Iterable[Numbered]) -> Iterator[Row]:
    rows = (
        zip(ids.tolist(), block.lines.tolist(), block.texts.to_pylist(), strict=True) for block, ids in blocks
    )
    with on_disk(chain.from_iterable(rows)) as database:
        yield from database.execute("SELECT * FROM rows ORDER BY id, line")


def _fill_gaps(rows: Iterator[Row], file: Input, expected: int, filler: str) -> Iterator[Row]:
    for row in rows:
        if expected < row[0] <= expected + _MAX_GAP:
            file.warn_once(row[1], "ids are missing before this one. Each counts as an empty translation.")
            yield from ((missing, row[1], filler) for missing in range(expected, row[0]))
        expected = max(expected, row[0] + 1)
        yield row


def in_order(
    blocks: Iterator[Numbered], file: Input, first: int = 0, filler: str | None = None, lines_each: int = 1
) -> Iterator[tuple[Block, np.ndarray]]:
    """Blocks of whole lists, with each list's offset into the lines. `filler` is the line of a missing id.

    Lists stream while their ids count up from `first`. From the first that does not, the rest is sorted.
    The last list of a block may go on in the next, so it is held back until then.
    """
    nothing = Block(pa.array([], pa.string()), np.empty(0, np.int64)), np.empty(0, np.int64)
    pending, ids = nothing
    expected = first
    remaining = mark_last(blocks)
    is_sorted = False
    while item := next(remaining, None):
        (block, more), last = item
        pending = Block(pa.concat_arrays([pending.texts, block.texts]), np.append(pending.lines, block.lines))
        ids = np.append(ids, more)
        starts = np.flatnonzero(np.diff(ids, prepend=-1))
        if (wrong := np.flatnonzero(ids[starts] != expected + np.arange(len(starts)))).size:
            if is_sorted:
                index = starts[wrong[0]]
                raise file.error(
                    pending.lines[index], _wrong_id_message(ids[index], expected + wrong[0], first)
                )
            rows = _sorted(chain([(pending, ids)], (numbered for numbered, _ in remaining)))
            remaining = mark_last(blocks_of(_fill_gaps(rows, file, expected, filler) if filler else rows))
            pending, ids = nothing
            is_sorted = True
            continue
        offsets = np.append(starts, len(ids)) if last else starts
        if complete := offsets[-1]:
            yield Block(pending.texts[:complete], pending.lines[:complete]), offsets
        pending = Block(pending.texts[complete:], pending.lines[complete:])
        ids = ids[complete:]
        expected += len(offsets) - 1
        if len(ids) > MAX_HYPOTHESES * lines_each:
            raise file.error(pending.lines[0], LIST_TOO_LONG)
        if pending.texts.nbytes > reading.MAX_LINE_CHARACTERS:
            raise file.error(pending.lines[0], LIST_TOO_LARGE)


def _wrong_id_message(actual: int, expected: int, first: int) -> str:
    if first <= actual < expected:
        return (
            f"the id {actual} comes again, long after its list. "
            "Bring each list's lines together, as `sort -s -n -k1,1` does for lines that start with their id."
        )
    return (
        f"the id is {actual}, where {expected} is due. Ids must count from {first} without gaps. "
        "Give every source a hypothesis, if only an empty one."
    )


def in_equal_lists(
    file: Input, size: int | None = None, pattern: str = r"\S"
) -> Iterator[tuple[Block, np.ndarray]]:
    """As `in_order`, for lines without ids. Every list has the size given, or that the line counts imply."""
    size = file.nbest or size or _implied_size(file)

    def numbered() -> Iterator[Numbered]:
        count = 0
        for block in file.filled(pattern):
            yield block, np.arange(count, count := count + len(block.lines)) // size

    for block, offsets in in_order(numbered(), file):
        if (left := offsets[-1] - offsets[-2]) != size:
            message = f"the last list has {left} of {size} lines. Check --nbest, and that the file is whole."
            raise file.error(block.lines[-1], message)
        yield block, offsets


def _implied_size(file: Input) -> int:
    sentences = file.sentences()
    lines = sentences and file.count(file.path)
    sizes = [lines[0] // n for n in sentences if n and not lines[0] % n] if sentences and lines else []
    if len(sizes) != 1:
        raise InputError(
            f"{file.name} has no ids, and no source or references show how long its lists are. "
            f"Give their length with {option('nbest', 'N')}. {IF_PLAIN}"
        )
    return max(sizes[0], 1)
