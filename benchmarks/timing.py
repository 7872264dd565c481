"""What the benchmarks share."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cemt.ops.launch import THREADS

CEMT = Path(sys.executable).with_name("cemt")


def data_folder() -> Path:
    """Return the folder of real data, which CEMT_DATA names."""
    if "CEMT_DATA" not in os.environ:
        raise SystemExit("Set CEMT_DATA to the folder of real data; docs/performance.md describes it.")
    return Path(os.environ["CEMT_DATA"]).resolve()


def timed(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """Return the least time of several runs, and the result. The first run warms the compiled code."""
    times = []
    for _ in range(repeats):
        result = None  # Free the last result's memory first.
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def call(program: object, *arguments: object, **options: Any) -> bytes:
    """Run a command, and return its output. `cemt` is the one beside this Python."""
    program = CEMT if program == "cemt" else program
    return subprocess.run(
        list(map(str, [program, *arguments])), check=True, capture_output=True, **options
    ).stdout


def header(*columns: str) -> None:
    """Print the machine and the head of a Markdown table."""
    print(f"{platform.machine()}, {THREADS} threads\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9 else f"{seconds:.2f} s"


def row(work: str, beside: str, theirs: float, ours: float) -> None:
    """Print a row with the peer's time, cemt's, and their ratio."""
    ratio = f"{theirs / ours:.{1 if theirs > ours else 2}f}×"
    print(f"| {work} | {beside} | {_time(theirs)} | {_time(ours)} | {ratio} |", flush=True)


def figure(work: str, ours: str) -> None:
    """Print a row that has no peer."""
    print(f"| {work} | | | {ours} | |", flush=True)
