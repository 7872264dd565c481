"""`cemt check` from process start, beside the language identifier's own loop over both sides."""

import re
import subprocess
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from corpora import read
from scoring import PEAK
from timing import CEMT, call, data_folder, figure, row, timed

_LOOP = """
import sys, py3langid
for path in sys.argv[1:]:
    for line in open(path, encoding="utf-8"):
        py3langid.classify(line)
"""


def write_pairs(folder: Path, pair: str, count: int) -> list[Path]:
    """Write sources and translations from MQM's news and talks, repeated if they are too few."""
    files = sorted((data_folder() / "mqm").glob(f"*.{pair}.tsv.gz"))
    rows = (re.sub("</?v>", "", line).split("\t") for path in files for line in read(path)[1:])
    shortest = {tuple(row[:4]): row[5:7] for row in sorted(rows, key=lambda row: -len(row[5] + row[6]))}
    pairs = [shortest[key] for key in sorted(shortest)]
    paths = [folder / f"text.{language}" for language in pair.split("-")]
    for side, path in enumerate(paths):
        path.write_text("".join(both[side] + "\n" for both in islice(cycle(pairs), count)), "utf-8")
    return paths


def checking(scratch: Path) -> None:
    """Time `cemt check` on inputs of several sizes, with its peak memory."""
    for pair, count in ("en-de", 10), ("en-de", 100_000), ("zh-en", 100_000), ("en-de", 1_000_000):
        source, target = write_pairs(scratch, pair, count)
        command = [
            CEMT,
            "check",
            "--source",
            source,
            "--hypotheses",
            target,
            "--output",
            scratch / "out.jsonl",
        ]
        run = partial(subprocess.run, [sys.executable, "-c", PEAK, *command], capture_output=True)
        ours, done = timed(run, 2)
        assert len(read(scratch / "out.jsonl")) == count
        work = f"`cemt check`, {count:,} {pair} sentences, in {int(done.stdout) / 1e9:.2f} GB"
        if count > 100_000:  # The loop would take minutes.
            figure(work, f"{ours:.2f} s")
        else:
            theirs, _ = timed(partial(call, sys.executable, "-c", _LOOP, source, target), 1)
            row(work, "py3langid's loop over both sides", theirs, ours)
