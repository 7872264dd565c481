"""Model 1 from files, five iterations, beside `fast_align` on as many threads."""

import os
import re
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from checking import write_pairs
from corpora import read, write_bitext
from timing import call, data_folder, row, timed

from cemt import Dictionary
from cemt.ops.launch import THREADS


def time_fast_align(source: Path, target: Path, scratch: Path, repeats: int, *more: object) -> float:
    """Return the time that `fast_align` takes, and check its likelihood against cemt's.

    Its last pass aligns, so the likelihood is that after four iterations.
    """
    pairs = [(s, t) for s, t in zip(read(source), read(target), strict=True) if s.strip() and t.strip()]
    (scratch / "pairs").write_text("".join(f"{s} ||| {t}\n" for s, t in pairs), "utf-8")
    command = ["fast_align", "-I", "5", "-i", scratch / "pairs", *more]
    options = {"env": os.environ | {"OMP_NUM_THREADS": str(THREADS)}, "capture_output": True, "text": True}
    seconds, done = timed(partial(subprocess.run, command, check=True, **options), repeats)
    sides = list(zip(*pairs, strict=True))
    likelihood = Dictionary.train(*sides, 4, tokenize="none", lowercase=False).log_likelihood(*sides)
    assert np.isclose(likelihood, float(re.findall(r"log_e likelihood: (\S+)", done.stderr)[-1]), rtol=1e-4)
    return seconds


def time_cemt(source: Path, target: Path, repeats: int) -> float:
    """Return the time that cemt takes."""
    return timed(partial(Dictionary.train, source, target, 5, tokenize="none", lowercase=False), repeats)[0]


def model1(scratch: Path) -> None:
    """Time training on two real bitexts, and the command, with its output, on longer sentences."""
    for name, stem, size in ("multi30k-fr-en", "train", "29,000"), ("europarl-fr-en", "corpus", "56,000"):
        files = [data_folder() / name / f"{stem}.{side}.gz" for side in ("fr", "en")]
        theirs = time_fast_align(*files, scratch, 2)
        row(f"Model 1, {size} pairs of `{name}`", "`fast_align -I 5`", theirs, time_cemt(*files, 5))
    files = write_pairs(scratch, "en-de", 20_000)
    theirs = time_fast_align(*files, scratch, 2, "-p", scratch / "theirs")
    command = "smt", "dictionary", *files, "--tokenize", "none", "-o", scratch / "ours"
    ours, _ = timed(partial(call, "cemt", *command), 3)
    row("`cemt smt dictionary`, 20,000 pairs of news and talks", "`fast_align -I 5 -p`", theirs, ours)


def model1_whole(scratch: Path) -> None:
    """Time training on a million made-up pairs, which takes `fast_align` minutes."""
    files = write_bitext(scratch, 1_000_000)
    row(
        "Model 1, a million made-up pairs",
        "`fast_align -I 5`",
        time_fast_align(*files, scratch, 1),
        time_cemt(*files, 1),
    )
