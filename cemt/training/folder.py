"""A run's folder, which belongs to that run alone."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cemt.errors import InputError
from cemt.files.atomic import atomic_path
from cemt.files.digests import file_digest
from cemt.files.paths import File
from cemt.interrupt import temporary
from cemt.store.entries import digest

# metrics.json is written last, and marks the end.
_RESULTS = (
    "model",
    "predictions",
    "figures",
    "tensorboard",
    "report.html",
    "model.html",
    "study.json",
    "metrics.json",
)
_SCRATCH, _CHECKPOINTS, _CONFIG, _LOCK = ".rows", ".checkpoints", "config.yaml", ".lock"
_INPUTS = "# The content of the input files: "
_REMEDY = "Choose another hydra.run.dir (hydra.sweep.dir for a sweep), or leave it out."


def scratch(folder: Path) -> Path:
    """A place for files that end with the run."""
    (folder / _SCRATCH).mkdir(exist_ok=True)
    return folder / _SCRATCH


def checkpoints(folder: Path) -> Path:
    """A place for files that stay until the run has finished."""
    return folder / _CHECKPOINTS


def with_inputs(config: str, files: Iterable[File]) -> str:
    """The text of a run's settings, with a hash of its files."""
    return f"{config}{_INPUTS}{digest(*map(file_digest, files))}\n"


def is_finished(folder: Path, config: str) -> bool:
    """With the same settings and inputs."""
    return _saved_config(folder) == config and (folder / "metrics.json").exists()


def _saved_config(folder: Path) -> str:
    return (folder / _CONFIG).read_bytes().decode(errors="replace") if (folder / _CONFIG).is_file() else ""


@contextmanager
def claim(folder: Path, config: str) -> Iterator[Path]:
    """Take a free folder, or one with an unfinished run of this config. Bad input leaves it free again."""
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    with _locked(folder):
        alike = _saved_config(folder).rpartition(_INPUTS)[0] == config.rpartition(_INPUTS)[0]
        resumed = alike and not (folder / "metrics.json").exists()
        if not resumed and any((folder / name).exists() for name in (_CONFIG, *_RESULTS)):
            raise InputError(f"{folder} already holds a run. {_REMEDY}")
        _remove(folder, _SCRATCH, *_RESULTS)
        with atomic_path(folder / _CONFIG) as own:
            own.write_bytes(config.encode())
        try:
            with temporary(folder / _SCRATCH):
                yield folder
            _remove(folder, _CHECKPOINTS)
        except InputError:
            _remove(folder, *reversed(_RESULTS), _CONFIG)
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is working in {folder}. {_REMEDY}") from None
    with temporary(folder / _LOCK), held:
        yield


def _remove(folder: Path, *names: str) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
