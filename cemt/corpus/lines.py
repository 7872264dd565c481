"""Reading files with one sentence a line side by side, and checking that they have the same length."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import check_characters, in_file
from cemt.corpus.subwords import merge, subwords_of
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.reading import read_lines

T = TypeVar("T")


def mark_last(items: Iterator[T]) -> Iterator[tuple[T, bool]]:
    """Yield each item with whether it is the last. This reads one item ahead."""
    for item, following in pairwise(chain(items, [None])):
        assert item is not None
        yield item, following is None


def interleave(columns: Sequence[pa.Array]) -> pa.ListArray:
    """Turn several files' lines into a list for each line number, with one item from each file."""
    count = len(columns)
    size = len(columns[0])
    by_line = np.arange(count * size).reshape(count, -1).T.ravel()
    return pa.ListArray.from_arrays(np.arange(size + 1) * count, pa.concat_arrays(columns).take(by_line))


def filled_count(lines: pa.Array) -> int:
    """How many lines there are before the blank ones at the end."""
    if len(lines) and lines[-1].as_py().strip():
        return len(lines)
    return int(np.flatnonzero(pc.binary_length(pc.utf8_trim_whitespace(lines))).max(initial=-1)) + 1


class Lines:
    """A file that is read so many lines at a time. If it is `exact`, blank lines at its end count too."""

    def __init__(self, blocks: Iterator[pa.Array], name: str, *, exact: bool = False) -> None:
        self.name = name
        self.exact = exact
        self.taken = 0  # how many lines have been returned
        self._blocks = blocks
        self._buffer = pa.array([], pa.string())

    @classmethod
    def open(cls, file: File, encoding: str) -> "Lines":
        """Open a file, or standard input for `-`."""
        return cls(read_lines(file, encoding), name_of(file))

    def ready(self) -> int:
        """How many lines are buffered, after reading more if none is. It is 0 only at the end of the file."""
        if not len(self._buffer):
            self._buffer = next(self._blocks, self._buffer)
        return len(self._buffer)

    @cached_property
    def subwords(self) -> str:
        """The kind of subword pieces that the file is clearly in, or `none`. Ask before taking lines."""
        self.ready()
        return subwords_of(self._buffer)

    def take(self, count: int) -> pa.Array:
        """The next `count` lines, or as many as are left."""
        parts = [self._buffer[:0]]
        while count and self.ready():
            parts.append(self._buffer[:count])
            self._buffer = self._buffer[len(parts[-1]) :]
            count -= len(parts[-1])
        lines = pa.concat_arrays(parts)
        check_characters(lines, "the sentence", in_file(self.name, self.taken + 1))
        self.taken += len(lines)
        return lines

    def expect_end(self, other: str, sentences: int) -> None:
        """Raise an error unless only empty lines are left, now that the other file has ended."""
        last = 0
        while count := self.ready():
            if filled := filled_count(self.take(count)):
                last = self.taken - count + filled
        if last:
            raise out_of_step(
                self.name,
                sentences + 1,
                f"{other} ends after {sentences:,} sentences, but this file has {last:,}",
            )


def out_of_step(file: str, line: int, problem: str) -> InputError:
    """The error for files that should have the same sentences, and differ in length."""
    return InputError.at(file, line, f"{problem}. The files must hold the same sentences in the same order.")


def in_step(files: Sequence[Lines]) -> Iterator[list[pa.Array]]:
    """Yield blocks with equally many lines from each file. Final lines that are blank in all are dropped."""
    blank: list[list[pa.Array]] = []
    while count := min(file.ready() for file in files):
        columns = [file.take(count) for file in files]
        if filled := count if any(file.exact for file in files) else max(map(filled_count, columns)):
            yield from [*blank, [column[:filled] for column in columns]]
            blank = []
        if filled < count:
            blank.append([column[filled:] for column in columns])
    shortest = min(files, key=Lines.ready)
    name, sentences = shortest.name, shortest.taken
    for file in files:
        file.expect_end(name, sentences)


def merged_in_step(files: Sequence[Lines]) -> Iterator[list[pa.Array]]:
    """As `in_step`, with the pieces merged in each file that is plainly all in subword pieces."""
    kinds = [file.subwords for file in files]
    return (list(map(merge, columns, kinds)) for columns in in_step(files))
