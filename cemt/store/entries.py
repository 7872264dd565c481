"""A folder of Arrow files, each named by a hash of all that it was made from."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock

from cemt.errors import InputError
from cemt.files import Arrays, file_digest, map_arrays, save_arrays

_PACKAGE = Path(__file__).parent.parent
_MAKERS = ("ops", "corpus", "resources", "labels", "features", "store")


def digest(*parts: object) -> str:
    """A hash of arrays and of plain values."""
    state = hashlib.sha256()
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        state.update(len(data).to_bytes(8) + data)
    return state.hexdigest()[:32]


@cache
def _code_version() -> str:
    """A hash of the code that makes entries, so that nobody has to remember to raise a number."""
    sources = sorted(path for package in _MAKERS for path in (_PACKAGE / package).rglob("*.py"))
    return digest(*map(file_digest, [_PACKAGE / "files.py", *sources]))


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, key: str) -> Path:
        name = digest(key, _code_version())
        return self.folder / name[:2] / f"{name}.arrow"

    def entry(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """The entry, memory-mapped. If it is absent or cut off, one job makes it while the others wait."""
        path = self.path(key)
        with suppress(OSError, pa.ArrowInvalid):
            return map_arrays(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.folder}: {error.strerror}. Choose another cache_dir."
            ) from None
        with FileLock(path.with_suffix(".lock")):
            with suppress(OSError, pa.ArrowInvalid):
                return map_arrays(path)
            save_arrays(path, make())
            return map_arrays(path)
