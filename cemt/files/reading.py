"""Reading files, which may be compressed: text in blocks of lines, or bytes."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAError
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib
from xopen import xopen

from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.strings import strings_of

BLOCK_CHARACTERS = 2_000_000
MAX_LINE_CHARACTERS = 50_000_000
_NAME_THE_ENCODING = (
    "Name the file's encoding, such as latin-1 or utf-16, with --encoding (data.encoding in training)."
)


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[pa.StringArray]:
    """Yield the lines of a text file in blocks, without their line ends.

    The file may be compressed, and `-` is standard input. LF or CRLF ends a line, or CR in a file that has
    neither.
    """
    name = name_of(file)
    line_number = 1
    try:
        with _opened(file, "rt", encoding=encoding, errors="surrogateescape", newline="\n") as stream:
            while text := stream.read(BLOCK_CHARACTERS):
                rest = stream.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    message = (
                        f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Put one sentence on a line."
                    )
                    raise InputError.at(name, line_number + text.count("\n"), message)
                text += rest
                if line_number == 1 and "\n" not in text:
                    text = text.replace("\r", "\n")
                lines = _split_lines(text, name, line_number, encoding)
                line_number += len(lines)
                yield lines
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. {_NAME_THE_ENCODING}") from None
    except LookupError:
        raise InputError(f"{encoding!r} is not a known encoding. {_NAME_THE_ENCODING}") from None


def read_bytes(file: File, limit: int) -> bytes:
    """Return up to `limit` bytes from the start of a file, which may be compressed."""
    with _opened(file, "rb") as stream:
        return stream.read(limit)


@contextmanager
def _opened(file: File, mode: Any, **options: Any) -> Iterator[Any]:
    """Open a file. A failure to read it, at any time, is an InputError."""
    name = name_of(file)
    try:
        with xopen(file, mode, threads=0, **options) as stream:
            yield stream
    except (OSError, EOFError, zlib.error, isal_zlib.error, LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {name}: {reason}. Check the path.") from None
        raise InputError(f"{name} is cut off or damaged ({error}). Copy or compress it again.") from None


def _split_lines(text: str, name: str, first_line: int, encoding: str) -> pa.StringArray:
    """Split a block into lines and drop byte order marks. A NUL or an undecodable byte is an InputError."""
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # Files joined by `cat` have several.
    try:
        data = text.encode()
        bad_position = text.find("\0")
    except UnicodeEncodeError as error:  # at a byte that the encoding could not read
        bad_position = error.start
    if bad_position >= 0:
        reason = ", as it has a NUL" if text[bad_position] == "\0" else ""
        message = f"this is not {encoding} text{reason}. {_NAME_THE_ENCODING}"
        raise InputError.at(name, first_line + text.count("\n", 0, bad_position), message)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")) + 1
    return pc.ascii_rtrim(strings_of(data, np.concatenate([[0], ends, [len(data)]])), "\r\n")
