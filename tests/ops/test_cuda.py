"""The CUDA path without a GPU: in Numba's simulator, and compiled to PTX."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

pytest.importorskip("numba_cuda")


def test_kernels_in_the_simulator():
    """Numba chooses the simulator when it is imported, so this takes a process of its own."""
    command = [
        sys.executable,
        "-m",
        "pytest",
        Path(__file__).with_name("test_kernels.py"),
        "-k",
        "cuda and not large",
    ]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "4 passed" in done.stdout and "skipped" not in done.stdout


I8, I32, I64, F64 = numba.int8[::1], numba.int32[::1], numba.int64[::1], numba.float64[::1]
ROWS, MATRIX = numba.types.Tuple([I32, I64]), numba.int32[:, ::1]
SIGNATURES = {
    "distances_kernel": (ROWS, I64, I64, numba.uint8[:, ::1], I32),
    "align_kernel": (ROWS, ROWS, numba.int64[:, ::1], MATRIX, MATRIX, numba.types.Tuple([I8, I64])),
    "expect_kernel": (ROWS, ROWS, I32, I64, F64, F64, MATRIX),
    "count_kernel": (I32, F64, F64, F64),
    "normalise_kernel": (I32, F64, F64, F64),
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_compiles_to_ptx(name, monkeypatch):
    from numba import cuda

    from cemt.ops import cuda as launchers

    # Device functions ask the current card what to compile for.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0))
    )
    ptx, _ = cuda.compile_ptx(getattr(launchers, name).py_func, SIGNATURES[name], cc=(9, 0))
    assert ".entry" in ptx and name in ptx
