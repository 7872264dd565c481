"""Named arrays, saved as Arrow files and read by memory mapping."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.files.paths import File

Arrays = dict[str, Any]  # NumPy vectors and matrices of numbers, and Arrow arrays of strings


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
