"""The CUDA path without a GPU: in Numba's simulator, and compiled and linked for an H100."""

import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

pytest.importorskip("numba_cuda")

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
BARE = """
import runpy, sys
sys.modules.update(dict.fromkeys(["pyarrow", "pytest", "rich", "torch"]))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def run_bare(script, **settings):
    """In a process of its own, as Numba chooses the simulator on import, and without the other libraries."""
    command, paths = [sys.executable, "-c", BARE, script], {"PYTHONPATH": str(BENCHMARKS.parent)}
    return subprocess.run(
        command, cwd=BENCHMARKS, env=os.environ | paths | settings, capture_output=True, text=True
    )


def test_kernels_in_the_simulator():
    process = run_bare("gpu_checks.py", NUMBA_ENABLE_CUDASIM="1")
    assert process.returncode == 0 and "give the CPU's results" in process.stdout, process.stderr


def test_the_gpu_command_fails_without_a_gpu():
    process = run_bare("gpu.py", CUDA_VISIBLE_DEVICES="")
    assert process.returncode == 1 and process.stderr.startswith("Nothing was tested or timed."), (
        process.stderr
    )


def rows(values, offsets=numba.int64):
    return numba.types.Tuple([values[::1], offsets[::1]])


I64, F64, INT = numba.int64[::1], numba.float64[::1], numba.int64
ROWS, MATRIX, TABLE = rows(numba.int32), numba.int32[:, ::1], numba.float64[:, ::1]
INDEX, CELLS = (MATRIX, numba.int8[:, :, ::1], numba.uint64[::1]), rows(numba.int32, numba.uint32)
SIGNATURES = {
    "gpu.fill_kernel": (F64, INT),
    "edit_distance.index_kernel": (ROWS, *INDEX),
    "edit_distance.distances_kernel": (ROWS, *INDEX, I64, numba.uint8[:, ::1], ROWS),
    "edit_distance.totals_kernel": (ROWS, I64, I64),
    "edit_distance.centres_kernel": (ROWS, I64, I64, MATRIX),
    "alignment.align_kernel": (ROWS, ROWS, numba.int64[:, ::1], MATRIX, MATRIX, MATRIX, rows(numba.int8)),
    "model1.collect_kernel": (ROWS, ROWS, INT, I64, I64),
    "model1.list_kernel": (I64, I64, CELLS, TABLE, numba.float64),
    "model1.expect_kernel": (ROWS, ROWS, INT, I64, I64, TABLE, numba.uint32[:, ::1]),
    "model1.count_kernel": (CELLS, TABLE, F64),
    "model1.normalise_kernel": (CELLS, TABLE, F64, F64),
}


def test_every_kernel_has_a_signature_here():
    files = (BENCHMARKS.parent / "cemt/ops/cuda").glob("*.py")
    kernels = {
        f"{file.stem}.{name}"
        for file in files
        for name in re.findall(r"@kernel\ndef (\w+)", file.read_text())
    }
    assert kernels == set(SIGNATURES)


@pytest.mark.parametrize("name", SIGNATURES)
def test_compiles_and_links_for_sm_90(name, monkeypatch):
    from cuda.bindings import nvjitlink
    from numba import cuda

    # Device functions ask the current GPU what to compile for.
    monkeypatch.setattr(
        "numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0))
    )
    module, kernel = name.split(".")
    function = getattr(import_module(f"cemt.ops.cuda.{module}"), kernel).py_func
    ptx, _ = cuda.compile_ptx(function, SIGNATURES[name], cc=(9, 0))
    assert ".entry" in ptx and kernel in ptx
    linker = nvjitlink.create(1, ["-arch=sm_90"])
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx.encode(), len(ptx.encode()), name)
        nvjitlink.complete(linker)  # It fails on a function that nothing defines.
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
    finally:
        nvjitlink.destroy(linker)
    assert cubin.startswith(b"\x7fELF") and kernel.encode() in cubin
