"""Reading text a block at a time, and writing files that appear only when whole."""

import glob
import hashlib
import os
import shutil
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from isal import isal_zlib
from xopen import xopen

from cemt.errors import InputError
from cemt.interrupt import remove, temporary

File = str | os.PathLike[str]
Arrays = dict[str, Any]  # NumPy vectors and matrices of numbers, and Arrow arrays of strings

BLOCK_CHARACTERS = 2_000_000
MAX_LINE_CHARACTERS = 50_000_000
_NAME_THE_ENCODING = (
    "Name the file's encoding, such as latin-1 or utf-16, with --encoding (data.encoding in training)."
)


def name_of(file: File) -> str:
    return "standard input" if file == "-" else str(file)


def real(path: File) -> Path:
    """With its links followed. Unlike `Path.resolve`, this does not fail on a loop."""
    return Path(os.path.realpath(path))


def read_lines(file: File, encoding: str = "utf-8") -> Iterator[pa.StringArray]:
    """The lines of a file, compressed or not, in blocks.

    LF or CRLF ends a line, or CR in a file without them. `-` is standard input.
    """
    name, line = name_of(file), 1
    try:
        with xopen(
            file, "rt", threads=0, encoding=encoding, errors="surrogateescape", newline="\n"
        ) as stream:
            while text := stream.read(BLOCK_CHARACTERS):
                rest = stream.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    message = (
                        f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters. "
                        "Put one sentence on a line."
                    )
                    raise InputError.at(name, line + text.count("\n"), message)
                text += rest
                if line == 1 and "\n" not in text:
                    text = text.replace("\r", "\n")
                lines = _split(text, name, line, encoding)
                line += len(lines)
                yield lines
    except UnicodeError:
        raise InputError(f"{name} is not {encoding} text. {_NAME_THE_ENCODING}") from None
    except LookupError:
        raise InputError(f"{encoding!r} is not a known encoding. {_NAME_THE_ENCODING}") from None
    except (OSError, EOFError, zlib.error, isal_zlib.error, LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {name}: {reason}. Check the path.") from None
        raise InputError(f"{name} is cut off or damaged ({error}). Copy or compress it again.") from None


def _split(text: str, name: str, line: int, encoding: str) -> pa.StringArray:
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # Joined files keep their marks.
    try:
        data, bad = text.encode(), text.find("\0")
    except UnicodeEncodeError as error:  # at a byte that the encoding could not read
        bad = error.start
    if bad >= 0:
        why = ", as it has a NUL" if text[bad] == "\0" else ""
        message = f"this is not {encoding} text{why}. {_NAME_THE_ENCODING}"
        raise InputError.at(name, line + text.count("\n", 0, bad), message)
    lines = pc.split_pattern(pa.array([data.removesuffix(b"\n")], pa.string()), "\n").values
    return pc.ascii_rtrim(lines, "\r")


def strings_of(data: bytes | np.ndarray, offsets: np.ndarray) -> pa.StringArray:
    """Rows of UTF-8 bytes as Arrow strings."""
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def bytes_of(strings: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """The strings' bytes, not copied, and their offsets from 0."""
    _, offsets, data = strings.cast(pa.string()).buffers()
    own = np.frombuffer(offsets, np.int32, len(strings) + 1, 4 * strings.offset)
    return np.frombuffer(data or b"", np.uint8)[own[0] : own[-1]], own - own[0]


def parse_numbers(strings: pa.Array, fail: Callable[[int], InputError]) -> np.ndarray:
    """The strings as floats. `fail` makes the error for the first that is not a finite number."""
    try:
        numbers = pc.cast(strings, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        good = np.abs(numbers) < 1e30  # Features are float32.
    except pa.ArrowInvalid:
        good = np.asarray(pc.match_substring_regex(strings, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"))
        raise fail(int(good.argmin())) from None
    if not good.all():
        raise fail(int(good.argmin()))
    return numbers


@contextmanager
def whole(path: File, *, durable: bool = True) -> Iterator[Path]:
    """A temporary path to write a file or folder at. It becomes `path` if the block ends well.

    If `durable`, the data reach the disk first: a full disk may show only then, and so may a power cut.
    What a killed run left unfinished for the same path is then removed, too.
    """
    path = real(path)
    own = path.with_name(f".{uuid.uuid4().hex[:12]}-{path.name}")
    with _marked_as_live(own, path) if durable else nullcontext(), temporary(own):
        yield own
        for file in filter(Path.is_file, [own, *own.rglob("*")] if durable else []):
            with file.open("r+b") as stream:
                os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, own)
        own.replace(path)


@contextmanager
def _marked_as_live(unfinished: Path, path: Path) -> Iterator[None]:
    """Hold a lock beside an unfinished file, and remove those of the same path that nobody has locked."""
    from filelock import FileLock

    pattern = f".{'[0-9a-f]' * 12}-{glob.escape(path.name)}"
    locks = {
        *path.parent.glob(f"{pattern}.lock"),
        *(Path(f"{left}.lock") for left in path.parent.glob(pattern)),
    }
    for lock in locks:
        with suppress(OSError, NotImplementedError), FileLock(lock, blocking=False):
            remove(lock.with_suffix(""))
            remove(lock)
    with temporary(Path(f"{unfinished}.lock")) as lock, ExitStack() as held:
        with suppress(NotImplementedError):  # Some clusters' file systems have no locks.
            held.enter_context(FileLock(lock))
        yield


@contextmanager
def writing(path: File) -> Iterator[IO[bytes]]:
    """A file that appears only when whole, and is compressed if its name says so."""
    with whole(path) as own, xopen(own, "wb", threads=0) as stream:
        yield stream


def as_lines(strings: pa.Array) -> pa.Buffer:
    """The bytes of the strings, each with a line end."""
    ended = pa.concat_arrays([strings, pa.array([""], strings.type)]).cast(pa.large_string())
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), pa.scalar("\n", ended.type))[
        0
    ].as_buffer()


def as_json(content: Mapping[str, Any]) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(content, option=options)


def check_new(folder: File) -> None:
    if (path := Path(folder)).exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{folder} exists already, and is kept as it is. Give a new folder.")


def as_column(array: Any) -> Any:
    """What Arrow takes: the rows of a matrix become lists."""
    matrix = isinstance(array, np.ndarray) and array.ndim == 2
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1]) if matrix else array


def _from_column(array: pa.Array) -> Any:
    if pa.types.is_fixed_size_list(array.type):
        return array.values.to_numpy().reshape(-1, array.type.list_size)
    return array if pa.types.is_string(array.type) else array.to_numpy(zero_copy_only=False)


def save_arrays(path: File, arrays: Mapping[str, Any]) -> None:
    """Write named arrays of any lengths, as an Arrow file of one row."""
    columns = {
        name: pa.LargeListArray.from_arrays([0, len(own)], as_column(own)) for name, own in arrays.items()
    }
    record = pa.record_batch(columns)
    with pa.OSFile(os.fsencode(path), "wb") as sink, pa.ipc.new_file(sink, record.schema) as out:
        out.write(record)


def mapped(path: File) -> pa.Buffer:
    with pa.memory_map(os.fsencode(path)) as source:
        return source.read_buffer()


def arrays_of(data: pa.Buffer, *, trusted: bool = False) -> Arrays:
    """What `save_arrays` wrote, read-only. Unless it is `trusted`, every offset and string is checked."""
    record = pa.ipc.open_file(data).get_batch(0)
    record.validate(full=not trusted)
    return {name: _from_column(record[name].values) for name in record.schema.names}


def map_arrays(path: File) -> Arrays:
    return arrays_of(mapped(path))


def writable(arrays: Arrays) -> Arrays:
    """Mapped arrays in memory. Numba would compile each kernel again for read-only ones."""
    return {name: array.copy() if isinstance(array, np.ndarray) else array for name, array in arrays.items()}


def prefixed(parts: Mapping[str, Arrays]) -> Arrays:
    """The arrays of several named parts, as `part.name`."""
    return {f"{part}.{name}": array for part, arrays in parts.items() for name, array in arrays.items()}


def unprefixed(arrays: Arrays, part: str) -> Arrays:
    return {
        name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")
    }


def file_digest(file: File) -> str:
    if file == "-" or (Path(file).exists() and not Path(file).is_file()):
        raise InputError(f"{file} is not a regular file, and is read more than once. Give a saved file.")
    try:
        with Path(file).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None


class Pinned:
    """Files that are known by their content now, and read later."""

    def __init__(self, files: Iterable[File]) -> None:
        files = list(files)
        self._stamps = {file: _stamp(file) for file in files}
        self.digests = list(map(file_digest, files))

    def check(self) -> None:
        """Call it after reading: what came from a file that has changed must not go by its digest."""
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise InputError(f"{file} changed during this run. Run again when it is whole.")


def _stamp(file: File) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = Path(file).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None
