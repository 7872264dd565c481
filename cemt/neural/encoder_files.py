"""Finding a pretrained encoder's files, on the Hugging Face hub or in a folder."""

import hashlib
import logging
import os
import re
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from rich.filesize import decimal
from safetensors import SafetensorError, safe_open

from cemt.console import say
from cemt.errors import InputError
from cemt.files.digests import file_digest
from cemt.ops.devices import first_sentence

CONFIG, TOKENIZER, WEIGHTS = _FILES = "config.json", "tokenizer.json", "model.safetensors"
FOLDER_VARIABLE = "CEMT_ENCODER"  # names a copy of a saved model's encoder


@dataclass(frozen=True)
class EncoderFiles:
    """What a saved model records of its encoder. The files are looked for when they are first needed."""

    name: str  # on the hub, or a folder
    revision: str | None = None  # the commit on the hub
    fingerprint: str | None = None

    @classmethod
    def open(cls, name: str, revision: str | None = None) -> "EncoderFiles":
        """Find or download the encoder that a name stands for now, and note its commit and fingerprint."""
        if Path(name).expanduser().is_dir():
            files = cls(str(Path(name).expanduser().resolve()))
        elif re.fullmatch("[0-9a-f]{40}", revision or ""):  # A copy of a commit needs no connection.
            files = cls(name, revision)
        else:
            folder = _from_hub(name, revision)
            return cls(name, folder.name, _fingerprint(folder))
        return replace(files, fingerprint=_fingerprint(files.folder))

    def describe(self) -> dict[str, str | None]:
        """Return the fields, as plain data."""
        return asdict(self)

    @cached_property
    def folder(self) -> Path:
        """The folder that holds the files, once they are known to be the right ones."""
        if (self.fingerprint or self.revision) and (copy := os.environ.get(FOLDER_VARIABLE)):
            folder, remedy = Path(copy).expanduser(), f"Correct {FOLDER_VARIABLE}, or unset it."
        else:
            folder = _from_hub(self.name, self.revision) if self.revision else Path(self.name)
            remedy = f"Restore it, or set {FOLDER_VARIABLE} to a folder that has a copy."
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise InputError(
                f"The encoder's folder {folder} has no {missing[0]}. It needs {', '.join(_FILES)}. "
                + remedy * bool(self.fingerprint)
            )
        if self.fingerprint and self.fingerprint != _fingerprint(folder):
            raise InputError(
                f"{folder} is not the encoder {self.name} that the model was trained with. {remedy}"
            )
        return folder


def _from_hub(name: str, revision: str | None) -> Path:
    """Return the folder of the files in Hugging Face's cache. Their size is stated before any download."""
    import huggingface_hub as hub

    cached = [hub.try_to_load_from_cache(name, file, revision=revision) for file in _FILES]
    if all(isinstance(path, str) for path in cached):
        return Path(str(cached[0])).parent
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # It would advise a token.
    try:
        weights = hub.get_hf_file_metadata(hub.hf_hub_url(name, WEIGHTS, revision=revision))
        size = decimal(weights.size or 0)
        say(f"Downloading the encoder {name} from Hugging Face, {size}. This happens once.")
        paths = [hub.hf_hub_download(name, file, revision=revision) for file in _FILES]
    except Exception as error:  # The hub's client and its HTTP library raise many unrelated types.
        command = f"hf download {name} {' '.join(_FILES)}" + f" --revision {revision}" * bool(revision)
        use = f"set {FOLDER_VARIABLE}=FOLDER" if revision else "give that folder in place of the name"
        raise InputError(
            f"Cannot download the encoder {name}: {first_sentence(error)}. Check the connection. For a "
            f"machine without one, run `{command} --local-dir FOLDER` on another, copy the folder, and {use}."
        ) from None
    return Path(paths[0]).parent


def _fingerprint(folder: Path) -> str:
    """Hash the tokenizer and the start of each tensor. Saved models rely on the exact result."""
    state = hashlib.sha256(file_digest(folder / TOKENIZER).encode())
    try:
        with safe_open(folder / WEIGHTS, "pt") as weights:
            for name in sorted(weights.keys()):
                state.update(weights.get_tensor(name).flatten()[:256].float().numpy().tobytes())
    except SafetensorError as error:
        raise InputError(
            f"{folder / WEIGHTS} is damaged: {error}. Delete it, and download it again."
        ) from None
    return state.hexdigest()
