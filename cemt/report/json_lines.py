"""Arrow records as JSON Lines, a column at a time."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.escapes import replaced
from cemt.files.strings import bytes_of

# The backslash comes first. Those from 127 on are legal in JSON, but steer a terminal or may end a line.
_ESCAPED = [ord("\\"), ord('"'), *range(32), *range(127, 160), 0x2028, 0x2029, 0x202D, 0x202E]
_ESCAPES = {mark: json.dumps(mark)[1:-1] for mark in map(chr, _ESCAPED)}
_TEXT = pa.large_string()


Part = tuple[
    pa.Array, np.ndarray | int
]  # one piece of every line: some strings, and each row's index in them


def json_lines(records: pa.RecordBatch) -> pa.Buffer:
    """Encode each row as a JSON object on a line. A `key` column is JSON already."""
    lines = _join([*_object(records.schema.names, records.columns), _constant("\n")], len(records))
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _constant(text: str) -> Part:
    return pa.array([text], _TEXT), 0


def _per_row(texts: pa.Array) -> Part:
    return texts, np.arange(len(texts))


def _join(parts: Sequence[Part], rows: int) -> pa.Array:
    """Join each row's parts into one string. One `take` is twice as fast as Arrow's join."""
    chosen = np.empty((rows, len(parts)), np.int32)
    start = 0
    for column, (strings, indices) in zip(chosen.T, parts, strict=True):
        column[:] = start + indices
        start += len(strings)
    _, offsets, data = pa.concat_arrays([strings for strings, _ in parts]).take(chosen.ravel()).buffers()
    bounds = np.frombuffer(offsets, np.int64, chosen.size + 1)[:: len(parts)].copy()
    return pa.LargeStringArray.from_buffers(rows, pa.py_buffer(bounds), data)


def _object(names: Iterable[str], columns: Iterable[pa.Array], before: str = "") -> list[Part]:
    parts: list[Part] = []
    for name, column in zip(names, columns, strict=True):
        start = f'{"," if parts else before + "{"}"{name}":'
        parts += (
            [_constant(start), _per_row(column.cast(_TEXT).fill_null("null"))]
            if name == "key"
            else _json(column, start)
        )
    return [*parts, _constant("}")]


def _escaped(texts: pa.Array) -> pa.Array:
    """Escape strings for JSON. Nearly all the marks are rare, so the text is searched for those only once."""
    data = bytes_of(texts)[0]
    starts = np.flatnonzero((data < 32) | (data == 0x7F) | (data == 0xC2) | (data == 0xE2))
    sample = b'\\"' + data.take(starts[:, None] + np.arange(3), mode="clip").tobytes()
    return replaced(texts, {mark: escape for mark, escape in _ESCAPES.items() if mark.encode() in sample})


def _json(values: pa.Array, before: str = "") -> list[Part]:
    """Return the parts that encode a column, each value preceded by `before`.

    Joining costs time for each part, so where it can, `before` is added to each distinct value instead.
    """
    if pa.types.is_struct(values.type):
        return _object(values.type.names, values.flatten(), before)
    if pa.types.is_large_list(values.type):
        items = pa.LargeListArray.from_arrays(values.offsets, _join(_json(values.values), len(values.values)))
        absent = np.asarray(values.is_null()).astype(np.int32)
        if absent.any():
            items = pc.if_else(values.is_null(), pa.scalar([], items.type), items)
        opening, closing = pa.array([f"{before}[", f"{before}null"], _TEXT), pa.array(["]", ""], _TEXT)
        return [(opening, absent), _per_row(pc.binary_join(items, pa.scalar(",", _TEXT))), (closing, absent)]
    if pa.types.is_floating(values.type) and len(values):
        numbers = orjson.dumps(values.to_numpy(zero_copy_only=False), option=orjson.OPT_SERIALIZE_NUMPY)
        return [_constant(before), _per_row(pc.split_pattern(pa.array([numbers[1:-1]], _TEXT), ",").values)]
    encoded = values.dictionary_encode()
    quote = '"' if pa.types.is_string(encoded.dictionary.type) else ""
    escaped = _escaped(encoded.dictionary.cast(pa.string()))
    strings = [pc.binary_join_element_wise(before + quote, escaped, quote, ""), pa.array([before + "null"])]
    return [(pa.concat_arrays(strings).cast(_TEXT), encoded.indices.fill_null(len(escaped)).to_numpy())]
