"""A reader's input: a file's lines, its first lines to look at, and the files that go with it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import warn
from cemt.corpus.languages import Languages
from cemt.corpus.lines import filled_count
from cemt.errors import InputError
from cemt.files.paths import File, is_regular, name_of
from cemt.files.reading import read_bytes, read_lines
from cemt.files.strings import as_lines

_HEAD_LINES, _HEAD_BYTES = 1000, 2_000_000
_OPENING_BYTES = 32_768
MAX_WHOLE_BYTES = 500_000_000
_SPLIT_IT = "Split it."


def option(name: str, value: str) -> str:
    """How messages name an option, for the commands and for training."""
    return f"--{name} {value} (data.{name}={value} in training)"


def column_option(role: str, name: str = "NAME") -> str:
    """How messages name the option that gives a column its role."""
    return f"--column {role}={name} (data.columns.{role}={name} in training)"


IF_PLAIN = f"For one translation a line, give {option('format', 'plain')}."


class Block(NamedTuple):
    """Some lines of a file."""

    texts: pa.Array
    lines: np.ndarray  # where in the file each stands

    def take(self, rows: np.ndarray) -> "Block":
        """Only these lines."""
        return Block(self.texts.take(rows), self.lines[rows])

    def matching(self, pattern: str) -> "Block":
        """Only the lines that contain the pattern."""
        matches = np.asarray(pc.match_substring_regex(self.texts, pattern))
        return self if matches.all() else self.take(np.flatnonzero(matches))


class Input:
    """A file of hypotheses. `head` has its first lines, and `blocks` yields all its lines once."""

    def __init__(
        self,
        path: File,
        encoding: str,
        beside: Sequence[File] = (),
        nbest: int | None = None,
        columns: Mapping[str, Sequence[str]] | None = None,
        notify: Callable[[str], None] = warn,
        languages: Languages | None = None,
    ) -> None:
        self.path = path
        self.name = name_of(path)
        self.encoding = encoding
        self.beside = beside  # the source and the references
        self.nbest = nbest  # the length of every list
        self.columns = columns or {}  # the names that the user gave a table's columns, by role
        self.languages = languages or Languages()  # those that the user named
        self.is_in_folder = False  # whether it was found there, and not named by the user
        self._notify = notify
        self._warnings: set[str] = set()

    @cached_property
    def _lines(self) -> tuple[list[str], Iterator[pa.Array]]:
        head: list[str] = []
        blocks, seen = read_lines(self.path, self.encoding), []
        for block in blocks:
            seen.append(block)
            head += block[: _HEAD_LINES - len(head)].to_pylist()
            if len(head) == _HEAD_LINES or sum(lines.nbytes for lines in seen) > _HEAD_BYTES:
                break
        return head, chain(seen, blocks)

    @property
    def head(self) -> list[str]:
        """The first lines."""
        return self._lines[0]

    @property
    def blocks(self) -> Iterator[pa.Array]:
        """All the lines, in blocks."""
        return self._lines[1]

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once, as standard input and a pipe can."""
        return not is_regular(self.path)

    @cached_property
    def opening(self) -> bytes:
        """The first bytes, in any encoding. NULs are left out, so that UTF-16's tags read as ASCII."""
        start = "\n".join(self.head).encode() if self.is_stream else read_bytes(self.path, _OPENING_BYTES)
        return start[:_OPENING_BYTES].replace(b"\0", b"")

    def data(self) -> bytes:
        """Return all the bytes, for a format that is read whole."""
        if self.is_stream:
            return bytes(self.joined_lines(_SPLIT_IT))
        data = read_bytes(self.path, MAX_WHOLE_BYTES + 1)
        self._check_size(len(data), _SPLIT_IT)
        return data

    def joined_lines(self, remedy: str) -> bytearray:
        """Return all the lines in UTF-8, each with a newline. The `remedy` is for too large a file."""
        data = bytearray()
        for block in self.blocks:
            data += memoryview(as_lines(block))
            self._check_size(len(data), remedy)
        return data

    def _check_size(self, size: int, remedy: str) -> None:
        if size > MAX_WHOLE_BYTES:
            limit = f"{MAX_WHOLE_BYTES // 10**6} MB"
            raise InputError(f"{self.name} is read whole, and passes the limit of {limit}. {remedy}")

    def part(self, name: str) -> "Input":
        """Return an input for messages about a part of this one, such as a sheet."""
        part = Input(self.path, self.encoding, columns=self.columns, notify=self._notify)
        part.name = f"{self.name}, {name}"
        return part

    def shows(self, pattern: str) -> bool:
        """Whether one of the first lines contains the pattern."""
        return any(map(re.compile(pattern).search, self.head))

    def filled(self, pattern: str = r"\S") -> Iterator[Block]:
        """Read the lines that contain the pattern, by default those that are not blank."""
        line = 1
        for texts in self.blocks:
            block = Block(texts, np.arange(line, line + len(texts))).matching(pattern)
            line += len(texts)
            if len(block.lines):
                yield block

    def count(self, file: File) -> range | None:
        """How many sentences a file may have, as final empty lines may not count. None for a stream."""
        if not is_regular(file):
            return None
        filled_lines = all_lines = 0
        for texts in read_lines(file, self.encoding):
            if filled := filled_count(texts):
                filled_lines = all_lines + filled
            all_lines += len(texts)
        return range(filled_lines, all_lines + 1)

    def sentences(self) -> range | None:
        """The possible numbers of sentences in the source or references, if one of them can be counted."""
        return next(filter(None, map(self.count, self.beside)), None)

    def error(self, line: int, message: str) -> InputError:
        """An error at a line of this file."""
        return InputError.at(self.name, line, message)

    def warn_once(self, line: int, message: str) -> None:
        """Warn about a line, unless the same warning has been given for this file."""
        if message not in self._warnings:
            self._warnings.add(message)
            self._notify(f"{self.name}, line {line:,}: {message}")
