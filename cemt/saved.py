"""A saved model or system: data files, and a JSON file with their checksums and a format version."""

import hashlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pyarrow import ArrowException
from safetensors import SafetensorError

from cemt.errors import InputError
from cemt.files.atomic import atomic_path, check_new
from cemt.files.digests import file_digest
from cemt.files.paths import File, real

T = TypeVar("T")


def _within(folder: Path, name: str) -> Path:
    if not real(folder / name).is_relative_to(real(folder)):
        raise InputError(f"{name} leads out of the folder. Copy the files themselves, as `cp -rL` does.")
    return folder / name


def _parsed(path: Path) -> Any:
    return orjson.loads(path.read_bytes().removeprefix(BOM_UTF8))


def check_not_saved(output: File) -> None:
    """Refuse to write over one of the files of a saved folder."""
    path, taken = real(output), False
    for name in "model.json", "system.json":
        with suppress(OSError, KeyError, TypeError, ValueError):
            taken |= path.name in (name, *_parsed(path.with_name(name))["sha256"])
    if taken:
        raise InputError(f"{output} is part of a saved model or system. Choose another --output.")


@dataclass(frozen=True)
class Saved:
    """A folder that is being read."""

    folder: Path
    description: dict[str, Any]

    def __contains__(self, name: str) -> bool:
        return name in self.description["sha256"]

    def checked(self, name: str) -> Path:
        path = _within(self.folder, name)
        if not path.is_file() or file_digest(path) != self.description["sha256"][name]:
            raise ValueError(f"{name} is not the file that was saved")
        return path


@dataclass(frozen=True)
class Kind:
    """A kind of saved folder, which `name`.json describes."""

    name: str
    format: int
    origin: str  # where a user gets one
    editable: tuple[str, ...] = ()  # the keys that a user may change, which the checksum leaves out

    def _checksum(self, description: Mapping[str, Any]) -> str:
        """Of the values, however an editor lays them out."""
        fixed = {key: own for key, own in description.items() if key not in ("checksum", *self.editable)}
        return hashlib.sha256(orjson.dumps(fixed)).hexdigest()

    @contextmanager
    def saving(self, folder: File, description: Mapping[str, Any]) -> Iterator[Path]:
        """A place to write the data files. The folder appears only when whole."""
        check_new(folder)
        with atomic_path(folder) as temporary:
            temporary.mkdir(parents=True)
            yield temporary
            digests = {path.name: file_digest(path) for path in sorted(temporary.iterdir())}
            own = orjson.loads(orjson.dumps({"format": self.format, **description, "sha256": digests}))
            text = orjson.dumps(own | {"checksum": self._checksum(own)}, option=orjson.OPT_INDENT_2)
            (temporary / f"{self.name}.json").write_bytes(text)

    def load(self, folder: File, read: Callable[[Saved], T]) -> T:
        folder, name = Path(folder), self.name
        if not (folder / f"{name}.json").is_file():
            raise InputError(f"{folder} is not a saved {name}: it has no {name}.json. Give {self.origin}.")
        try:
            description = _parsed(_within(folder, f"{name}.json"))
            if (version := description["format"]) <= self.format:
                if description["checksum"] != self._checksum(description):
                    raise ValueError(f"{name}.json has other values than were saved")
                return read(Saved(folder, description))
        except InputError as error:
            raise InputError(f"The {name} in {folder} cannot be used. {error}") from None
        except (
            OSError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
            ArrowException,
            SafetensorError,
        ) as error:
            reason = f"it names or lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"The {name} in {folder} is damaged: {reason}. Copy or train it again."
            ) from None
        raise InputError(
            f"{folder} is a {name} of format {version}, and this cemt reads up to {self.format}. "
            "Upgrade cemt."
        )
