"""A run's folder, which belongs to that run alone."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cemt.errors import InputError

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
_SCRATCH, _CONFIG, _LOCK = ".rows", "config.yaml", ".lock"
_REMEDY = "Choose another hydra.run.dir (hydra.sweep.dir for a sweep), or leave it out."


def scratch(folder: Path) -> Path:
    """A place for files that end with the run."""
    (folder / _SCRATCH).mkdir(exist_ok=True)
    return folder / _SCRATCH


@contextmanager
def claim(folder: Path, config: str) -> Iterator[Path]:
    """Take a free folder, or one with an unfinished run of this config. Bad input leaves it free again."""
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    lock, saved = FileLock(folder / _LOCK, timeout=0), folder / _CONFIG
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is working in {folder}. {_REMEDY}") from None
    try:
        resumed = (
            saved.is_file()
            and saved.read_bytes() == config.encode()
            and not (folder / "metrics.json").exists()
        )
        if not resumed and any((folder / name).exists() for name in (_CONFIG, *_RESULTS)):
            raise InputError(f"{folder} already holds a run. {_REMEDY}")
        _remove(folder, _SCRATCH, *_RESULTS)
        saved.write_bytes(config.encode())
        try:
            yield folder
        except InputError:
            _remove(folder, _CONFIG, *_RESULTS)
            raise
        finally:
            _remove(folder, _SCRATCH)
    finally:
        lock.release()
        _remove(folder, _LOCK)
        with suppress(OSError):
            folder.rmdir()  # if nothing was written


def _remove(folder: Path, *names: str) -> None:
    for path in (folder / name for name in names):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
