"""A run's folder, which belongs to that run alone."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout

from cemt.errors import InputError
from cemt.files.atomic import atomic_path
from cemt.files.digests import file_digest
from cemt.files.paths import File
from cemt.interrupt import remove, temporary
from cemt.store.entries import digest

METRICS = "metrics.json"  # It is written last, and marks the run as finished.
TENSORBOARD, OTHER_LOGS = "tensorboard", "logs"
_LOGS = TENSORBOARD, OTHER_LOGS  # A resumed run adds to these, and writes the results anew.
_RESULTS = "model", "predictions", "figures", "report.html", "model.html", "study.json", METRICS
_SCRATCH, _CHECKPOINTS, _CONFIG, _LOCK = ".rows", ".checkpoints", "config.yaml", ".lock"
_INPUT_HASH = "# The content of the input files: "
_REMEDY = "Choose another hydra.run.dir (hydra.sweep.dir for a sweep), or leave it out."


def scratch(folder: Path) -> Path:
    """Return a folder for files that are deleted when the run stops."""
    (folder / _SCRATCH).mkdir(exist_ok=True)
    return folder / _SCRATCH


def checkpoints(folder: Path) -> Path:
    """Return a folder for files that stay until the run has finished."""
    return folder / _CHECKPOINTS


def with_input_hash(settings_text: str, files: Iterable[File]) -> str:
    """Return the text of a run's settings, followed by a hash of its input files."""
    return f"{settings_text}{_INPUT_HASH}{digest(*map(file_digest, files))}\n"


def is_finished(folder: Path, settings_text: str) -> bool:
    """Return whether the folder holds a finished run of the same settings and input files."""
    return _saved_settings(folder) == settings_text and (folder / METRICS).exists()


def read_metrics(folder: Path) -> dict[str, Any]:
    """Return the metrics of the run in a folder, or none if it holds no finished run."""
    return orjson.loads((folder / METRICS).read_bytes()) if (folder / METRICS).is_file() else {}


def _saved_settings(folder: Path) -> str:
    return (folder / _CONFIG).read_bytes().decode(errors="replace") if (folder / _CONFIG).is_file() else ""


@contextmanager
def claim(folder: Path, settings_text: str) -> Iterator[Path]:
    """Take a free folder, or one with an unfinished run of these settings. Bad input leaves it free again."""
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    with _locked(folder):
        saved = _saved_settings(folder)
        same_settings = saved.rpartition(_INPUT_HASH)[0] == settings_text.rpartition(_INPUT_HASH)[0]
        resumed = same_settings and not (folder / METRICS).exists()
        if not resumed and any((folder / name).exists() for name in (_CONFIG, *_LOGS, *_RESULTS)):
            raise InputError(f"{folder} already holds a run. {_REMEDY}")
        _remove(folder, _SCRATCH, *_RESULTS, *(() if saved == settings_text else (*_LOGS, _CHECKPOINTS)))
        with atomic_path(folder / _CONFIG) as path:
            path.write_bytes(settings_text.encode())
        try:
            with temporary(folder / _SCRATCH):
                yield folder
            _remove(folder, _CHECKPOINTS)
        except InputError:
            _remove(folder, *reversed(_RESULTS), *_LOGS, _CHECKPOINTS, _CONFIG)
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. {_REMEDY}") from None
    with temporary(folder / _LOCK), lock:
        yield


def _remove(folder: Path, *names: str) -> None:
    for name in names:
        remove(folder / name)
