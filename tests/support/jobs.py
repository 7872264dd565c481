"""Small runs, and ways to watch and disturb them from inside their processes."""

import gzip
import os
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hydra.experimental.callback import Callback

from cemt import example
from cemt.cli import main

LISTS = b"\n".join(gzip.decompress(example.NBEST.read_bytes()).split(b"\n")[:40])
SMALL = [
    "data=files",
    "data.train.hypotheses=lists.jsonl",
    "features=base",
    "model.heads=richest",
    "trainer.max_epochs=4",
    "trainer.patience=4",
    "cache_dir=store",
]
DDP = ["trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2"]


def train(*settings):
    """The exit status of a small run in this process."""
    with pytest.raises(SystemExit) as end:
        main(["train", *SMALL, *settings])
    return end.value.code


def results(folder):
    """The bytes of all that a run gives, but for the page and TensorBoard's events, which have its name."""
    files = [Path(folder, "metrics.json"), *Path(folder).glob("model/*"), *Path(folder).glob("predictions/*")]
    return {file.name: file.read_bytes() for file in files if file.is_file()}


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def is_running(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    return False


def note(name, *words):
    with Path(name).open("a") as stream:
        stream.write(" ".join(map(str, words)) + "\n")


def notes(name):
    return [line.split() for line in Path(name).read_text().splitlines()] if Path(name).exists() else []


def watch(patch=setattr, pause=None, together=1):
    """Cut the data small, and note each computation and each epoch in files.

    After its epoch number `pause` the process waits to be ended. Its first extraction waits until `together`
    processes are extracting, which they never are if one queues behind another.
    """
    from cemt.files import reading
    from cemt.store import examples, extraction
    from cemt.training.lightning.callbacks import ResumeCheckpoint

    compute, save, epochs = extraction.Extraction._compute, ResumeCheckpoint._save_checkpoint, []

    def noted_compute(self, families, batch, *others):
        for family in families:
            note("computed", os.getpid(), self._key(family), batch.ids[0])
        wait_for(lambda: len({pid for pid, *_ in notes("computed")}) >= together)
        return compute(self, families, batch, *others)

    def noted_save(self, trainer, path):
        save(self, trainer, path)
        epochs.append(path)
        if trainer.is_global_zero:
            note("epochs", Path(path).stem, trainer.current_epoch + 1)
        if len(epochs) == pause:
            note("paused", os.getpid())
            time.sleep(300)

    patch(reading, "BLOCK_CHARACTERS", len(LISTS) // 6)
    patch(examples, "_RANGE_ROWS", 500)
    patch(extraction.Extraction, "_compute", noted_compute)
    patch(ResumeCheckpoint, "_save_checkpoint", noted_save)


def computed_once():
    """The processes that extracted, having checked that no two computed the same."""
    work = [tuple(what) for _, *what in notes("computed")]
    assert len(work) == len(set(work))
    return {pid for pid, *_ in notes("computed")}


class Watch(Callback):
    """`watch`, in the jobs of a sweep. A requeued job does not pause again."""

    def __init__(self, pause=None, together=1):
        self.pause, self.together = pause, together

    def on_job_start(self, config, **_):
        watch(pause=None if "SLURM_RESTART_COUNT" in os.environ else self.pause, together=self.together)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The user's folder, with a name that needs quotes everywhere, and the lists in it."""
    (folder := tmp_path / "my données, v=1").mkdir()
    (folder / "lists.jsonl").write_bytes(LISTS)
    monkeypatch.chdir(folder)
    return folder


needs_slurm = pytest.mark.skipif(
    "cemt-slurm." not in os.environ.get("SLURM_CONF", ""), reason="scripts/slurm.sh has started no Slurm"
)
