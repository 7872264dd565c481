"""Arrow records as JSON Lines, a column at a time."""

from collections.abc import Mapping

import orjson
import pyarrow as pa
import pyarrow.compute as pc

_LINE_BREAKS = {
    "\x85": r"\u0085",
    "\u2028": r"\u2028",
    "\u2029": r"\u2029",
}  # legal in JSON, but some readers split there
_TEXT = pa.large_string()


def json_lines(records: pa.RecordBatch) -> pa.Buffer:
    """One object a row. A `key` column is JSON already."""
    columns = {
        name: _raw(column) if name == "key" else _json(column)
        for name, column in zip(records.schema.names, records.columns, strict=True)
    }
    lines = _object(columns, "\n")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in (*parts, ""))
    )


def _raw(values: pa.Array) -> pa.Array:
    return pc.cast(values, _TEXT).fill_null("null")


def _object(fields: Mapping[str, pa.Array], end: str = "") -> pa.Array:
    parts = [
        part
        for n, (name, values) in enumerate(fields.items())
        for part in (f'{"," if n else "{"}"{name}":', values)
    ]
    return _join(*parts, "}" + end)


def _json(values: pa.Array) -> pa.Array:
    if pa.types.is_struct(values.type):
        return _object(
            {field.name: _json(own) for field, own in zip(values.type, values.flatten(), strict=True)}
        )
    if pa.types.is_large_list(values.type):
        items = pa.LargeListArray.from_arrays(values.offsets, _json(values.values))
        return _join("[", pc.binary_join(items, pa.scalar(",", _TEXT)), "]")
    if pa.types.is_string(values.type):
        return _json(values.dictionary_encode())
    if pa.types.is_dictionary(values.type):
        quoted = pa.array([orjson.dumps(string) for string in values.dictionary.to_pylist()], _TEXT)
        for character, escape in _LINE_BREAKS.items():
            quoted = pc.replace_substring(quoted, character, escape)
        return quoted.take(values.indices)
    return _raw(values)
