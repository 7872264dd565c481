"""What a reader is given: a file's lines, its start to look at, and what is known of the files beside it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import warn
from cemt.corpus.lines import filled_count
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.reading import read_lines

_HEAD_LINES, _HEAD_BYTES = 1000, 2_000_000


def option(name: str, value: str) -> str:
    return f"--{name} {value} (data.{name}={value} in training)"


def column_option(role: str, name: str = "NAME") -> str:
    return f"--column {role}={name} (data.columns.{role}={name} in training)"


IF_PLAIN = f"For one translation a line, give {option('format', 'plain')}."


class Block(NamedTuple):
    """Some lines of a file."""

    texts: pa.Array
    lines: np.ndarray  # where in the file each stands

    def take(self, rows: np.ndarray) -> "Block":
        return Block(self.texts.take(rows), self.lines[rows])

    def matching(self, pattern: str) -> "Block":
        kept = np.asarray(pc.match_substring_regex(self.texts, pattern))
        return self if kept.all() else self.take(np.flatnonzero(kept))


class Input:
    """A file of hypotheses, which is read once."""

    def __init__(
        self,
        path: File,
        encoding: str,
        beside: Sequence[File] = (),
        nbest: int | None = None,
        columns: Mapping[str, Sequence[str]] | None = None,
        notify: Callable[[str], None] = warn,
    ) -> None:
        self.path = path
        self.name = name_of(path)
        self.encoding = encoding
        self.beside, self.nbest = beside, nbest  # the source and references; the length of every list
        self.columns = columns or {}  # the names that the user gave a table's columns, by role
        self._notify = notify
        self.head: list[str] = []  # the first lines
        self._said: set[str] = set()
        blocks, seen = read_lines(path, encoding), []
        for block in blocks:
            seen.append(block)
            self.head += block[: _HEAD_LINES - len(self.head)].to_pylist()
            if len(self.head) == _HEAD_LINES or sum(own.nbytes for own in seen) > _HEAD_BYTES:
                break
        self.blocks: Iterator[pa.Array] = chain(seen, blocks)

    def shows(self, pattern: str) -> bool:
        """Whether one of the first lines holds the pattern."""
        return any(map(re.compile(pattern).search, self.head))

    def filled(self, pattern: str = r"\S") -> Iterator[Block]:
        """The lines that hold the pattern."""
        line = 1
        for texts in self.blocks:
            block, line = (
                Block(texts, np.arange(line, line + len(texts))).matching(pattern),
                line + len(texts),
            )
            if len(block.lines):
                yield block

    def count(self, file: File) -> range | None:
        """How many sentences a file may have, as empty lines at its end may be none. None for a stream."""
        if file == "-" or not Path(file).is_file():
            return None
        least = most = 0
        for texts in read_lines(file, self.encoding):
            if filled := filled_count(texts):
                least = most + filled
            most += len(texts)
        return range(least, most + 1)

    def sentences(self) -> range | None:
        """How many sentences the files beside it have, if one can be counted."""
        return next(filter(None, map(self.count, self.beside)), None)

    def error(self, line: int, message: str) -> InputError:
        return InputError.at(self.name, line, message)

    def warn_once(self, line: int, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._notify(f"{self.name}, line {line:,}: {message}")
