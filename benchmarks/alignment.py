"""Symmetrised word alignment beside fast_align's."""

import gzip
from functools import partial
from pathlib import Path

from timing import call, data_folder, row, timed


def write(output: Path, *command: object) -> None:
    """Run a command, and write its output to a file."""
    output.write_bytes(call(*command))


def run_fast_align(scratch: Path) -> None:
    """Align the folder's `pairs` in both directions, and symmetrise the links."""
    forward, reverse = scratch / "forward", scratch / "reverse"
    write(forward, "fast_align", "-d", "-o", "-v", "-i", scratch / "pairs")
    write(reverse, "fast_align", "-d", "-o", "-v", "-r", "-i", scratch / "pairs")
    write(scratch / "theirs", "atools", "-i", forward, "-j", reverse, "-c", "grow-diag-final-and")


def links(path: Path) -> set[tuple[int, str]]:
    """Return a file's links, each with its line number."""
    return {(n, link) for n, line in enumerate(path.read_text().splitlines()) for link in line.split()}


def alignment(scratch: Path) -> None:
    """Time both sides' commands, from uncompressed files to links."""
    for name, stem in ("europarl-fr-en", "corpus"), ("multi30k-fr-en", "train"):
        files = (data_folder() / name / f"{stem}.{side}.gz" for side in ("fr", "en"))
        sides = (gzip.decompress(file.read_bytes()).split(b"\n") for file in files)
        pairs = [(s, t) for s, t in zip(*sides, strict=True) if s.strip() and t.strip()]
        (scratch / "pairs").write_bytes(b"".join(s + b" ||| " + t + b"\n" for s, t in pairs))
        (scratch / "source").write_bytes(b"".join(s + b"\n" for s, _ in pairs))
        (scratch / "target").write_bytes(b"".join(t + b"\n" for _, t in pairs))
        command = "cemt", "smt", "align", scratch / "source", scratch / "target"
        ours, _ = timed(partial(write, scratch / "ours", *command), 3)
        theirs, _ = timed(partial(run_fast_align, scratch), 1)
        actual, expected = links(scratch / "ours"), links(scratch / "theirs")
        agreement = 2 * len(actual & expected) / (len(actual) + len(expected))
        work = f"`cemt smt align`, `{name}`; {agreement:.0%} of the links agree"
        row(work, "`fast_align -d -o -v` both ways, and `atools`", theirs, ours)
