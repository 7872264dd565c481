"""Time, memory and disk as the input grows: `scale.py 1 10 100` for so many times the news lists.

Each size also runs EM on 10,000 times as many sentence pairs. Training starts from an empty store, with the
same bitext and the same 100 test lists at every size. As one would with many lists, it learns from three
hypotheses of each. Every step is a process of its own, timed from its start.

`scale.py text` trains translation systems, and models of a million single translations.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from corpora import NEWS_LISTS, NEWS_SIZE, settings, split, write_bitext, write_lists, write_singles
from timing import CEMT, header

from cemt.store import Store

_PAIRS = 10_000
_EM = """
import sys, cemt
print(len(cemt.Dictionary.train(*sys.argv[1:], tokenize="none").table.probabilities), file=sys.stderr)
"""


def measured(folder: Path, *command: object) -> tuple[str, str]:
    """Run a command, and return its time and peak memory as table cells, with its messages."""
    with TemporaryFile("w+") as messages:
        start = time.perf_counter()
        child = subprocess.Popen(map(str, command), cwd=folder, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        messages.seek(0)
        if status:
            raise SystemExit(messages.read())
        busy = usage.ru_utime + usage.ru_stime
        return f"{seconds:.1f} s | {busy:.1f} s | {usage.ru_maxrss * 1024 / 1e9:.2f} GB", messages.read()


def write(folder: Path, times: int) -> None:
    """Write the inputs, at so many times the size of the news lists."""
    (folder / "em").mkdir()
    (folder / "test").mkdir()
    write_lists(folder, times * NEWS_LISTS, seed=1)
    write_lists(folder / "test", 100, seed=2)
    write_bitext(folder, _PAIRS)
    write_bitext(folder / "em", times * _PAIRS)


def steps(folder: Path, times: int) -> list[str]:
    """Run each step at one size, and return the rows of the table."""
    with ProcessPoolExecutor(1) as pool:  # A child's peak memory starts at its parent's.
        pool.submit(write, folder, times).result()
    lists = f"{times}×: {times * NEWS_LISTS * NEWS_SIZE:,} hypotheses"
    keys = *settings(folder), *split("test", folder / "test"), "data.word_sample=2", "data.sentence_sample=2"
    train, _ = measured(folder, CEMT, "train", *keys, "cache_dir=store", "hydra.run.dir=run")
    _, store = Store(folder / "store").usage()
    files = "--source", "source.fr", "--hypotheses", "nbest.gz"
    score, _ = measured(folder, CEMT, "score", "run/model", *files)
    em, cells = measured(folder, sys.executable, "-c", _EM, "em/bitext.fr", "em/bitext.en")
    parts = []
    for name, jobs in (
        {"Reading into shards": 10_000, "Extraction, once read": 1}.items() if times <= 10 else ()
    ):
        # One job of 10,000 has nothing to extract, so it only reads.
        only = "extraction=only", f"extraction.jobs={jobs}", "extraction.job=0"
        figures, _ = measured(folder, CEMT, "train", *keys, "cache_dir=parts", *only)
        parts.append(f"| {name} | {lists} | {figures} | |")
    return [
        *parts,
        f"| `cemt train` | {lists} | {train} | a store of {store / 1e9:.2f} GB |",
        f"| `cemt score` | {lists} | {score} | |",
        f"| EM | {times * _PAIRS:,} pairs | {em} | a table of {int(cells):,} cells |",
    ]


def text_steps(folder: Path) -> Iterator[str]:
    """Yield the rows of the steps whose memory grows with the number of sentences."""
    for pairs in 100_000, 300_000:
        with ProcessPoolExecutor(1) as pool:
            files = pool.submit(write_bitext, folder, pairs).result()
        figures, _ = measured(folder, CEMT, "smt", "train", *files, "-o", system := folder / str(pairs))
        size = (system / "tables.arrow").stat().st_size
        yield f"| `cemt smt train` | {pairs:,} pairs | {figures} | a system of {size / 1e9:.2f} GB |"
    with ProcessPoolExecutor(1) as pool:
        source, hypotheses, references = pool.submit(write_singles, folder, 1_000_000).result()
        bitext = pool.submit(write_bitext, folder, _PAIRS).result()
    keys = f"data.train.source={source}", f"data.train.hypotheses={hypotheses}"
    for name, more in ("a bitext", [f"resources.bitext=[{bitext[0]},{bitext[1]}]"]), ("no bitext", []):
        with TemporaryDirectory() as run:
            data = "data=files", *keys, f"data.train.references=[{references}]", *more
            figures, _ = measured(Path(run), CEMT, "train", *data)
        yield f"| `cemt train` | 1,000,000 single translations, {name} | {figures} | |"


if __name__ == "__main__":
    header("Step", "Input", "Time", "CPU time", "Memory", "Makes")
    for size in sys.argv[1:] or [1, 10]:
        with TemporaryDirectory() as scratch:
            rows = text_steps(Path(scratch)) if size == "text" else steps(Path(scratch), int(size))
            print(*rows, sep="\n", flush=True)
