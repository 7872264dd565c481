"""Named arrays, saved as Arrow files and read by memory mapping."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.files.paths import File

Arrays = dict[str, Any]  # NumPy vectors and matrices of numbers, and Arrow arrays of strings


def as_column(array: Any) -> Any:
    """Return an array in a form that Arrow takes as a column: the rows of a matrix become lists."""
    is_matrix = isinstance(array, np.ndarray) and array.ndim == 2
    return pa.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1]) if is_matrix else array


def _from_column(array: pa.Array) -> Any:
    """Undo `as_column`. Numbers become a NumPy array, and strings stay in Arrow."""
    if pa.types.is_fixed_size_list(array.type):
        return array.values.to_numpy().reshape(-1, array.type.list_size)
    return array if pa.types.is_string(array.type) else array.to_numpy(zero_copy_only=False)


def save_arrays(path: File, arrays: Mapping[str, Any]) -> None:
    """Write named arrays of any lengths, as an Arrow file of one row."""
    columns = {
        name: pa.LargeListArray.from_arrays([0, len(array)], as_column(array))
        for name, array in arrays.items()
    }
    record = pa.record_batch(columns)
    with pa.OSFile(os.fsencode(path), "wb") as sink, pa.ipc.new_file(sink, record.schema) as out:
        out.write(record)


def map_file(path: File) -> pa.Buffer:
    """Return the bytes of a file, memory-mapped."""
    with pa.memory_map(os.fsencode(path)) as source:
        return source.read_buffer()


def arrays_of(data: pa.Buffer, *, trusted: bool = False) -> Arrays:
    """Read the arrays from the bytes that `save_arrays` wrote. They are read-only views of those bytes.

    Unless the data is `trusted`, every offset and string in it is checked.
    """
    record = pa.ipc.open_file(data).get_batch(0)
    record.validate(full=not trusted)
    return {name: _from_column(record[name].values) for name in record.schema.names}


def map_arrays(path: File) -> Arrays:
    """Return the arrays of a file that `save_arrays` wrote, memory-mapped and read-only."""
    return arrays_of(map_file(path))


def writable(arrays: Arrays) -> Arrays:
    """Return writable copies of the arrays. Numba would compile each kernel again for read-only ones."""
    return {name: array.copy() if isinstance(array, np.ndarray) else array for name, array in arrays.items()}


def prefixed(parts: Mapping[str, Arrays]) -> Arrays:
    """Merge the arrays of several named parts into one dictionary, with keys like `part.name`."""
    return {f"{part}.{name}": array for part, arrays in parts.items() for name, array in arrays.items()}


def unprefixed(arrays: Arrays, part: str) -> Arrays:
    """Undo `prefixed` for one part: return its arrays under their original names."""
    return {
        name.removeprefix(f"{part}."): array for name, array in arrays.items() if name.startswith(f"{part}.")
    }
