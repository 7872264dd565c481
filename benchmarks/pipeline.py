"""Whole runs on the news lists: beside a plain script, a sweep twice, and the commands."""

import json
import os
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import mkdtemp

import plain_script
from corpora import news, settings
from timing import call, figure, row, timed

import cemt


def pipeline(scratch: Path) -> None:
    """Time a run from an empty store beside the plain script. Each side draws its test lists."""

    def keys() -> list[str]:
        folder = mkdtemp(dir=scratch)
        return [*settings(news()), f"cache_dir={folder}/store", f"hydra.run.dir={folder}/run"]

    theirs, expected = timed(partial(plain_script.train, news(), scratch), 1)
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        inside, _ = timed(lambda: cemt.train(keys()), 2)
    command, _ = timed(lambda: call("cemt", "train", *keys()), 1)
    metrics = json.loads(next(scratch.glob("*/run/metrics.json")).read_bytes())
    assert min(metrics["word"]["iroc"], expected["word"]) > 0.7
    quality = f"word IROC {metrics['word']['iroc']:.2f}", f"word IROC {expected['word']:.2f}"
    row(f"Files to sentence and word models, {quality[0]}", f"A plain script, {quality[1]}", theirs, inside)
    row("The same by `cemt train`, from process start", "That script, less its imports", theirs, command)


def sweep(scratch: Path) -> None:
    """Time a sweep twice, and count the store's entries that the second one writes."""

    def run() -> dict[Path, int]:
        call("cemt", "train", "-m", *settings(news()), "features=all,base", "cache_dir=store", cwd=scratch)
        return {path: path.stat().st_mtime_ns for path in (scratch / "store").rglob("*.arrow")}

    (first, before), (second, after) = timed(run, 1), timed(run, 1)
    written = len(after.items() - before.items())
    work = f"A sweep of two runs again: {written} entries extracted"
    row(work, f"The first time: {len(before)} entries", first, second)


def commands(scratch: Path) -> None:
    """Time `cemt --help`, and `cemt train` before and after its code is compiled."""
    fresh = {"cwd": scratch, "env": os.environ | {"NUMBA_CACHE_DIR": str(scratch)}}
    works = {
        "`cemt --help`": (["--help"], 5),
        "`cemt train`, nothing compiled or stored": (["train"], 1),
        "`cemt train` again": (["train"], 1),
    }
    for name, (arguments, repeats) in works.items():
        figure(name, f"{timed(partial(call, 'cemt', *arguments, **fresh), repeats)[0]:.2f} s")


def folds(scratch: Path) -> None:
    """Time five-fold runs on the news lists."""
    for name, keys in {"`cemt train`": [], "`experiment=paper`": ["experiment=paper"]}.items():
        overrides = *settings(news()), "data.folds=5", f"cache_dir={mkdtemp(dir=scratch)}", *keys
        seconds, _ = timed(partial(call, "cemt", "train", *overrides, cwd=scratch), 1)
        figure(f"{name} on the news lists, five folds, empty store", f"{seconds:.1f} s")
