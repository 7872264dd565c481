"""Making users' text safe to show in a terminal, a page or a spreadsheet."""

import orjson
import pyarrow as pa
import pyarrow.compute as pc

_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}  # such as ␛
_BREAKS = dict.fromkeys([0x85, 0x2028, 0x2029], ord("␤"))
_OVERRIDES = 0x202D, 0x202E  # They turn text around. Isolates and marks are part of right-to-left writing.
_VISIBLE = _PICTURES | dict.fromkeys([*range(127, 160), *_OVERRIDES], ord("�")) | _BREAKS


def visible(texts: pa.Array) -> pa.Array:
    """Replace each control character by one visible sign, so that offsets into the text stay right."""
    return pa.array([text and text.translate(_VISIBLE) for text in texts.to_pylist()], pa.string())


def on_one_line(texts: pa.Array) -> pa.Array:
    """Replace control characters as `visible` does, and line breaks too."""
    return pc.replace_substring(visible(texts), "\n", "␊")


def key_text(key: str | None) -> str | None:
    """Return a user's key as text. Batches and records hold it as JSON."""
    return orjson.loads(key) if key and key[0] == '"' else key


def keys_of(records: pa.RecordBatch) -> pa.Array:
    """Return the key of each record as text, or null if it has none."""
    keys = records["key"].to_pylist() if "key" in records.schema.names else [None] * len(records)
    return pa.array(map(key_text, keys), pa.string())
