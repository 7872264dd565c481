"""Arrow records as JSON Lines, a column at a time."""

from collections.abc import Iterable

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.tokens import replaced

_LINE_BREAKS = {
    "\x85": r"\u0085",
    "\u2028": r"\u2028",
    "\u2029": r"\u2029",
}  # legal in JSON, but some readers split there
_TEXT = pa.large_string()


Parts = list[pa.Array | str]  # joined row by row, they spell a column


def json_lines(records: pa.RecordBatch) -> pa.Buffer:
    """One object a row. A `key` column is JSON already."""
    lines = _join(*_object(records.schema.names, records.columns, ""), "\n")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, "")),
    )


def _object(names: Iterable[str], columns: Iterable[pa.Array], before: str) -> Parts:
    parts: Parts = []
    for name, column in zip(names, columns, strict=True):
        start = f'{"," if parts else before + "{"}"{name}":'
        parts += [start, column.cast(_TEXT).fill_null("null")] if name == "key" else _json(column, start)
    return [*parts, "}"]


def _json(values: pa.Array, before: str = "") -> Parts:
    """Joining costs by the part, so what stands before a value is added to each distinct one."""
    if pa.types.is_struct(values.type):
        return _object(values.type.names, values.flatten(), before)
    if pa.types.is_large_list(values.type):
        items = pa.LargeListArray.from_arrays(values.offsets, _join(*_json(values.values)))
        return [before + "[", pc.binary_join(items, pa.scalar(",", _TEXT)), "]"]
    if pa.types.is_floating(values.type) and len(values):
        numbers = orjson.dumps(values.to_numpy(zero_copy_only=False), option=orjson.OPT_SERIALIZE_NUMPY)
        return [before, pc.split_pattern(pa.array([numbers[1:-1]], _TEXT), ",").values]
    encoded = values.dictionary_encode()
    written = pa.array(list(map(orjson.dumps, [*encoded.dictionary.to_pylist(), None])), pa.string())
    written = replaced(written, _LINE_BREAKS).cast(_TEXT)
    return [_join(before, written).take(encoded.indices.fill_null(len(written) - 1))]
