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
    if "CEMT_DATA" not in os.environ:
        raise SystemExit("Set CEMT_DATA to the folder of real data; docs/performance.md describes it.")
    return Path(os.environ["CEMT_DATA"]).resolve()


def timed(work: Callable[[], Any], repeats: int = 5) -> tuple[float, Any]:
    """The least time of several runs, and the result. With several, the first warms the compiled code."""
    times = []
    for _ in range(repeats):
        result = None  # Free the last result's memory first.
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def call(program: object, *arguments: object, **options: Any) -> bytes:
    """Run a command, and give its output. `cemt` is the one beside this Python."""
    program = CEMT if program == "cemt" else program
    return subprocess.run(
        list(map(str, [program, *arguments])), check=True, capture_output=True, **options
    ).stdout


def header(*columns: str) -> None:
    print(f"{platform.machine()}, {THREADS} threads\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}")


def _time(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9 else f"{seconds:.2f} s"


def row(work: str, beside: str, theirs: float, ours: float) -> None:
    ratio = f"{theirs / ours:.{1 if theirs > ours else 2}f}×"
    print(f"| {work} | {beside} | {_time(theirs)} | {_time(ours)} | {ratio} |", flush=True)


def figure(work: str, ours: str) -> None:
    """A row with no peer."""
    print(f"| {work} | | | {ours} | |", flush=True)
