"""Converting Arrow strings to and from bytes and numbers."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.errors import InputError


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


def as_lines(strings: pa.Array) -> pa.Buffer:
    """The bytes of the strings, each with a line end."""
    ended = pa.concat_arrays([strings, pa.array([""], strings.type)]).cast(pa.large_string())
    return pc.binary_join(pa.ListArray.from_arrays([0, len(ended)], ended), pa.scalar("\n", ended.type))[
        0
    ].as_buffer()
