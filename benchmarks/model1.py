"""Model 1 from files, five iterations, beside `fast_align` on as many threads."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from corpora import read, write_bitext
from timing import data_folder, row, timed

from cemt import Dictionary
from cemt.ops.launch import THREADS

MILLION, TENTH = 1_000_000, 100_000


def fast_align(source: Path, target: Path, scratch: Path, repeats: int) -> float:
    """Its time, on its own format. Its last pass aligns, so it gives the likelihood after four iterations."""
    pairs = [(s, t) for s, t in zip(read(source), read(target), strict=True) if s.strip() and t.strip()]
    (scratch / "pairs").write_text("".join(f"{s} ||| {t}\n" for s, t in pairs), "utf-8")
    command = ["fast_align", "-I", "5", "-i", scratch / "pairs"]
    options = {"env": os.environ | {"OMP_NUM_THREADS": str(THREADS)}, "capture_output": True, "text": True}
    seconds, done = timed(partial(subprocess.run, command, check=True, **options), repeats)
    sides = list(zip(*pairs, strict=True))
    found = Dictionary.train(*sides, 4, tokenize="none", lowercase=False).log_likelihood(*sides)
    assert np.isclose(found, float(re.findall(r"log_e likelihood: (\S+)", done.stderr)[-1]), rtol=1e-4)
    return seconds


def ours(source: Path, target: Path, repeats: int) -> float:
    return timed(partial(Dictionary.train, source, target, 5, tokenize="none", lowercase=False), repeats)[0]


def model1(scratch: Path) -> None:
    """A tenth of the million flatters `fast_align`, whose table is then smaller."""
    for name, stem, size in ("multi30k-fr-en", "train", "29,000"), ("europarl-fr-en", "corpus", "56,000"):
        files = [data_folder() / name / f"{stem}.{side}.gz" for side in ("fr", "en")]
        theirs = fast_align(*files, scratch, 2)
        row(f"Model 1, {size} pairs of `{name}`", "`fast_align -I 5`", theirs, ours(*files, 5))
    theirs = 10 * fast_align(*write_bitext(scratch, TENTH), scratch, 1)
    own = ours(*write_bitext(scratch, MILLION), 1)
    row("Model 1, a million made-up pairs", "10 × `fast_align -I 5` on a tenth", theirs, own)


def model1_whole(scratch: Path) -> None:
    files = write_bitext(scratch, MILLION)
    row(
        "Model 1, a million made-up pairs",
        "`fast_align -I 5`",
        fast_align(*files, scratch, 1),
        ours(*files, 1),
    )
