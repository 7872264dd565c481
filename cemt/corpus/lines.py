"""Keeping one-a-line files in step with each other."""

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
    """Each item, and whether it is the last. This reads one ahead."""
    for item, following in pairwise(chain(items, [None])):
        assert item is not None
        yield item, following is None


def interleave(columns: Sequence[pa.Array]) -> pa.ListArray:
    """For each line, what each file has there."""
    count, size = len(columns), len(columns[0])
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
        self.name, self.taken, self.exact = name, 0, exact
        self._blocks, self._held = blocks, pa.array([], pa.string())

    @classmethod
    def open(cls, file: File, encoding: str) -> "Lines":
        return cls(read_lines(file, encoding), name_of(file))

    def ready(self) -> int:
        """How many lines are at hand; 0 only at the end of the file."""
        if not len(self._held):
            self._held = next(self._blocks, self._held)
        return len(self._held)

    @cached_property
    def subwords(self) -> str:
        """The kind of pieces that the file is plainly all in, or `none`. Ask before taking lines."""
        self.ready()
        return subwords_of(self._held)

    def take(self, count: int) -> pa.Array:
        """The next `count` lines, or as many as are left."""
        parts = [self._held[:0]]
        while count and self.ready():
            parts.append(self._held[:count])
            self._held, count = self._held[len(parts[-1]) :], count - len(parts[-1])
        lines = pa.concat_arrays(parts)
        check_characters(lines, "the sentence", in_file(self.name, self.taken + 1))
        self.taken += len(lines)
        return lines

    def expect_end(self, other: str, sentences: int) -> None:
        """Only empty lines may lie past the end of the other file, which has this many sentences."""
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


def out_of_step(file: str, line: int, what: str) -> InputError:
    return InputError.at(file, line, f"{what}. The files must hold the same sentences in the same order.")


def in_step(files: Sequence[Lines]) -> Iterator[list[pa.Array]]:
    """Blocks of as many lines from each file. Lines at the end that are blank in all are no sentences."""
    blank: list[list[pa.Array]] = []
    while count := min(file.ready() for file in files):
        columns = [file.take(count) for file in files]
        if filled := count if any(file.exact for file in files) else max(map(filled_count, columns)):
            yield from [*blank, [own[:filled] for own in columns]]
            blank = []
        if filled < count:
            blank.append([own[filled:] for own in columns])
    shortest = min(files, key=Lines.ready)
    name, sentences = shortest.name, shortest.taken
    for file in files:
        file.expect_end(name, sentences)


def merged_in_step(files: Sequence[Lines]) -> Iterator[list[pa.Array]]:
    """As `in_step`, with the pieces merged in each file that is plainly all in subword pieces."""
    kinds = [file.subwords for file in files]
    return (list(map(merge, columns, kinds)) for columns in in_step(files))
