"""A folder of entries, each named by a hash of all that it was made from.

An entry is an Arrow file, followed by its checksum.
"""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock, Timeout
from isal import isal_zlib

from cemt.errors import InputError
from cemt.files.arrays import Arrays, arrays_of, map_file, save_arrays
from cemt.files.atomic import atomic_path
from cemt.files.digests import file_digest
from cemt.store.code_keys import CodeKeys

_PACKAGE = Path(__file__).parent.parent
_NAME = re.compile(r"(?:\.[0-9a-f]{12}-)?([0-9a-f]{32})\.arrow(?:\.lock)?")
_CHECKSUM_BYTES = 4


def digest(*parts: object) -> str:
    """Hash arrays and plain values into a key."""
    state = hashlib.sha256()
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        state.update(len(data).to_bytes(8) + data)
    return state.hexdigest()[:32]


@cache
def _store_version() -> str:
    """Hash the store's own code, which decides how every entry is laid out and what its key leaves out."""
    sources = sorted(path for path in _PACKAGE.glob("store/*.py") if path.name != "random_cache.py")
    return digest(*map(file_digest, [*sources, _PACKAGE / "files/arrays.py"]))


@dataclass(frozen=True)
class Store:
    """A cache of named arrays on disk, which several processes may share. Make one for each run."""

    folder: Path
    is_temporary: bool = False  # whether it ends with the run, so that no code can change during its life
    _code_keys: CodeKeys = field(default_factory=CodeKeys, compare=False, repr=False)

    def code_key(self, *code: object) -> str:
        """Hash the functions and classes that make an entry, with all that they call, for use in its key."""
        return "" if self.is_temporary else self._code_keys(*code)

    @property
    def state_folder(self) -> Path:
        """Where the states of pretrained encoders are cached, beside the entries."""
        return self.folder / "encoder-states"

    def path(self, key: str) -> Path:
        """Return the file of an entry, whether it exists or not."""
        name = digest(key, _store_version())
        return self.folder / name[:2] / f"{name}.arrow"

    def entry(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """Return an entry, memory-mapped. If it is absent or damaged, one job makes it while others wait."""
        path = self.path(key)
        if (arrays := _read(path)) is not None:
            return arrays
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write in {self.folder}: {error.strerror}. Choose another cache_dir."
            ) from None
        with _lock(path):
            return _write(path, make()) if (arrays := _read(path)) is None else arrays

    def usage(self) -> tuple[int, int]:
        """Return the number of entries, and their size in bytes with what killed jobs left behind."""
        count = size = 0
        for file, entry in self._files():
            with suppress(FileNotFoundError):
                size += file.stat().st_size
                count += file == entry
        caches = list(self.state_folder.glob("*.sqlite"))
        return count + len(caches), size + sum(file.stat().st_size for file in caches)

    def clear(self) -> None:
        """Delete what a store wrote, and nothing else. An entry that a job is making stays."""
        for file, entry in self._files():
            with suppress(Timeout), (lock := _lock(entry)).acquire(blocking=False):
                file.unlink(missing_ok=True)
                Path(lock.lock_file).unlink(missing_ok=True)
        for file in self.state_folder.glob("*.sqlite"):
            file.unlink(missing_ok=True)

    def _files(self) -> Iterator[tuple[Path, Path]]:
        """Yield each entry, lock and temporary file, with the entry that it belongs to."""
        for file in sorted(self.folder.glob("[0-9a-f][0-9a-f]/*")):
            match = _NAME.fullmatch(file.name)
            if match and match[1].startswith(file.parent.name) and file.is_file():
                yield file, file.with_name(f"{match[1]}.arrow")


def _lock(entry: Path) -> FileLock:
    return FileLock(f"{entry}.lock")


def _checksum(data: pa.Buffer) -> bytes:
    return isal_zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def _read(path: Path) -> Arrays | None:
    """Return an entry's arrays, or None if its file is absent or damaged."""
    try:
        data = map_file(path)
    except OSError:
        return None
    body = data[:-_CHECKSUM_BYTES]
    intact = body.size and _checksum(body) == data[body.size :].to_pybytes()
    return arrays_of(body, trusted=True) if intact else None


def _write(path: Path, arrays: Arrays) -> Arrays:
    with atomic_path(path, durable=False) as temporary:  # After a power cut, the checksum tells.
        save_arrays(temporary, arrays)
        body = map_file(temporary)
        with temporary.open("ab") as stream:
            stream.write(_checksum(body))
    return arrays_of(body, trusted=True)
