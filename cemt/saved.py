"""A saved model or system: data files, and a JSON file with their checksums and a format version."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import orjson
from pyarrow import ArrowException
from safetensors import SafetensorError

from cemt.errors import InputError
from cemt.files.atomic import atomic_path, check_new_folder
from cemt.files.digests import file_digest
from cemt.files.json import read_json
from cemt.files.paths import File, real_path

T = TypeVar("T")


def _path_inside(folder: Path, name: str) -> Path:
    """Return the path of a file in the folder. A name or link that leads out of the folder is refused."""
    if not real_path(folder / name).is_relative_to(real_path(folder)):
        raise InputError(f"{name} leads out of the folder. Copy the files themselves, as `cp -rL` does.")
    return folder / name


def check_not_saved(output: File) -> None:
    """Raise InputError if writing to `output` would overwrite a file of a saved model or system."""
    path = real_path(output)
    is_saved = False
    for name in "model.json", "system.json":
        with suppress(OSError, KeyError, TypeError, ValueError):
            is_saved |= path.name in (name, *read_json(path.with_name(name))["sha256"])
    if is_saved:
        raise InputError(f"{output} is part of a saved model or system. Choose another --output.")


@dataclass(frozen=True)
class SavedFolder:
    """A saved folder that is being read. `description` is the content of its JSON file."""

    folder: Path
    description: dict[str, Any]

    def __contains__(self, name: str) -> bool:
        return name in self.description["sha256"]

    def checked(self, name: str) -> Path:
        """Return the path of one of the data files, after verifying its checksum."""
        path = _path_inside(self.folder, name)
        if not path.is_file() or file_digest(path) != self.description["sha256"][name]:
            raise ValueError(f"{name} is not the file that was saved")
        return path


@dataclass(frozen=True)
class FolderKind:
    """A kind of saved folder, such as a model, and how to save and load it.

    Attributes:
        name: what messages call it. The folder is described by the file `<name>.json`.
        format: the version of the layout that is written, and the newest that can be read.
        origin: where a user gets such a folder, for error messages.
        editable: the keys of the description that a user may change, which the checksum leaves out.
    """

    name: str
    format: int
    origin: str
    editable: tuple[str, ...] = ()

    def _checksum(self, description: Mapping[str, Any]) -> str:
        """Hash the description's values rather than its text, so that an editor may reformat the file."""
        fixed = {key: value for key, value in description.items() if key not in ("checksum", *self.editable)}
        return hashlib.sha256(orjson.dumps(fixed)).hexdigest()

    @contextmanager
    def saving(self, folder: File, description: Mapping[str, Any]) -> Iterator[Path]:
        """Yield a temporary folder for the data files, then add the JSON file and rename it to `folder`."""
        check_new_folder(folder)
        with atomic_path(folder) as temporary:
            temporary.mkdir(parents=True)
            yield temporary
            digests = {path.name: file_digest(path) for path in sorted(temporary.iterdir())}
            content = orjson.loads(orjson.dumps({"format": self.format, **description, "sha256": digests}))
            text = orjson.dumps(content | {"checksum": self._checksum(content)}, option=orjson.OPT_INDENT_2)
            (temporary / f"{self.name}.json").write_bytes(text)

    def load(self, folder: File, read: Callable[[SavedFolder], T]) -> T:
        """Verify the folder's version and checksum, and return what `read` makes of it.

        Whatever damaged files cause, in `read` too, is raised as an InputError.
        """
        folder = Path(folder)
        name = self.name
        if not (folder / f"{name}.json").is_file():
            raise InputError(f"{folder} is not a saved {name}: it has no {name}.json. Give {self.origin}.")
        try:
            description = read_json(_path_inside(folder, f"{name}.json"))
            if (version := description["format"]) <= self.format:
                if description["checksum"] != self._checksum(description):
                    raise ValueError(f"{name}.json has other values than were saved")
                return read(SavedFolder(folder, description))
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
