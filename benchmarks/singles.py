"""`cemt score` on one translation a source, from process start and with the checks."""

import sys
from functools import partial
from pathlib import Path

from checking import write_pairs
from corpora import read
from neural import mlqe_pe_settings
from scoring import PEAK
from timing import CEMT, call, figure, timed

_PARAGRAPH = 2000  # words


def write_paragraphs(files: list[Path], count: int) -> None:
    """Join the sentence pairs of two files into long paragraphs, in place."""
    paragraphs: list[list[tuple[str, str]]] = [[]]
    for pair in zip(*map(read, files), strict=True):
        if sum(len(target.split()) for _, target in paragraphs[-1]) >= _PARAGRAPH:
            if len(paragraphs) == count:
                break
            paragraphs.append([])
        paragraphs[-1].append(pair)
    for side, path in enumerate(files):
        path.write_text(
            "".join(" ".join(pair[side] for pair in pairs) + "\n" for pairs in paragraphs), "utf-8"
        )


def single_translations(scratch: Path) -> None:
    """Time the default model of MLQE-PE's en-de on many sentences, and on a few very long texts."""
    call("cemt", "train", *mlqe_pe_settings("en-de"), "hydra.run.dir=run", cwd=scratch)
    files, output = write_pairs(scratch, "en-de", 100_000), scratch / "scored.jsonl"
    command = (
        CEMT,
        "score",
        scratch / "run/model",
        "--source",
        files[0],
        "--hypotheses",
        files[1],
        "-o",
        output,
    )

    def measure(work: str, count: int) -> None:
        seconds, peak = timed(partial(call, sys.executable, "-c", PEAK, *command), 3)
        assert len(read(output)) == count
        figure(f"`cemt score`, {count:,} {work}, in {int(peak) / 1e9:.2f} GB", f"{seconds:.1f} s")

    measure("en-de sentences", 100_000)
    write_paragraphs(files, 100)
    measure(f"paragraphs of {_PARAGRAPH:,} words", 100)
