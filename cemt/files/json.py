"""JSON files that people read and may edit."""

from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson


def as_json(content: Mapping[str, Any] | list) -> bytes:
    """Return indented JSON with a final newline. NumPy's arrays and numbers are allowed."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(content, option=options)


def read_json(path: Path) -> Any:
    """Parse a JSON file, which an editor may have saved with a byte order mark."""
    return orjson.loads(path.read_bytes().removeprefix(BOM_UTF8))
