"""Converting Arrow strings to and from bytes and numbers."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.errors import InputError


def strings_of(data: bytes | np.ndarray, offsets: np.ndarray) -> pa.StringArray:
    """Return Arrow strings made of UTF-8 bytes, where string i runs from `offsets[i]` to `offsets[i + 1]`."""
    buffers = pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)
    return pa.StringArray.from_buffers(len(offsets) - 1, *buffers)


def bytes_of(strings: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """Undo `strings_of`: return the strings' bytes, without a copy, and their offsets counted from 0."""
    _, offset_buffer, data = strings.cast(pa.string()).buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(strings) + 1, 4 * strings.offset)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def parse_numbers(strings: pa.Array, fail: Callable[[int], InputError]) -> np.ndarray:
    """Parse strings as floats. For the first that is not a finite number, raise `fail(its index)`."""
    try:
        numbers = pc.cast(strings, pa.float64()).to_numpy(zero_copy_only=False, writable=True)
        is_valid = np.abs(numbers) < 1e30  # Features are float32.
    except pa.ArrowInvalid:
        is_valid = np.asarray(pc.match_substring_regex(strings, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"))
        raise fail(int(is_valid.argmin())) from None
    if not is_valid.all():
        raise fail(int(is_valid.argmin()))
    return numbers


def as_lines(strings: pa.Array) -> pa.Buffer:
    """Return the strings as UTF-8 text, with a newline after each."""
    lines = pa.concat_arrays([strings, pa.array([""], strings.type)]).cast(pa.large_string())
    one_list = pa.ListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(one_list, pa.scalar("\n", lines.type))[0].as_buffer()
