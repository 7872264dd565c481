"""`auto` uses the CPU whenever the GPU cannot do the work, and `cuda` says why. The GPUs are mocks."""

import os
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import torch

from cemt import InputError
from cemt.neural.pretrained import torch_device
from cemt.ops import devices, resolve_device
from cemt.training import config
from cemt.training.lightning.devices import resolved
from support.paths import ROOT

CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


def run_python(code, **settings):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | settings
    process = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process


def assert_falls_back(choose, message, caplog, warns=True):
    assert choose("auto") == "cpu"
    assert len(caplog.messages) == warns
    with pytest.raises(InputError, match=message) as refusal:
        choose("cuda")
    assert "\n" not in str(refusal.value) and str(refusal.value).endswith("or choose the device cpu.")
    assert all(str(refusal.value).partition(", but ")[2] in warning for warning in caplog.messages)


@pytest.fixture
def driver(monkeypatch):
    """A driver that starts, and no memory of an earlier choice."""
    pytest.importorskip("numba_cuda")
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr("numba.cuda.is_available", lambda: True)
    cached = resolve_device, devices._cuda_problem
    for function in cached:
        function.cache_clear()
    yield
    for function in cached:
        function.cache_clear()


def test_without_a_driver_auto_imports_nothing_for_cuda():
    process = run_python("""
import sys
from cemt.ops import devices
devices._has_driver = lambda: False
assert devices.resolve_device("auto") == "cpu"
assert not {"numba.cuda", "cemt.ops.cuda", "torch"} & set(sys.modules)
""")
    assert not process.stderr


def test_a_gpu_that_runs_the_trial_kernel_is_used():
    pytest.importorskip("numba_cuda")
    code = "from cemt.ops import resolve_device; print(resolve_device('auto'), resolve_device('cuda'))"
    process = run_python(code, NUMBA_ENABLE_CUDASIM="1")
    assert (process.stdout, process.stderr) == ("cuda cuda\n", "")


def test_a_numpy_that_breaks_the_compiler_leaves_the_cpu_working(tmp_path):
    """NumPy 2.5 has no `row_stack`. The process is new, as numba-cuda looks for it only once."""
    pytest.importorskip("numba_cuda")
    code = """
import types, numba, numpy
from numba import cuda
from cemt import InputError, ops
numba.njit(lambda: 0)()  # Numba and SciPy go by NumPy's version, so they load first.
vars(numpy).pop("row_stack", None)
ops.devices._has_driver = cuda.is_available = lambda: True
cuda.dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
print(ops.pairwise_edit_distance([1, 2, 3, 1, 3], [0, 3, 5], device="auto").tolist())
try:
    ops.resolve_device("cuda")
except InputError as error:
    print(error)
"""
    process = run_python(code, NUMBA_CACHE_DIR=str(tmp_path))
    distances, refusal = process.stdout.splitlines()
    assert distances == "[[0, 1], [1, 0]]" and "row_stack" in refusal and "pip install '.[cuda]'" in refusal
    assert process.stderr.startswith("The CPU is used") and process.stderr.count("\n") == 1


def test_a_gpu_too_old_for_the_compiler(driver, monkeypatch, caplog):
    gpu = SimpleNamespace(compute_capability=(3, 7))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: gpu)
    monkeypatch.setattr("numba.cuda.cudadrv.devices.get_context", lambda: SimpleNamespace(device=gpu))
    assert_falls_back(resolve_device, r"compute capability 3\.7 is not supported.*newer GPU", caplog)


@pytest.mark.parametrize("kind", ["CudaDriverError", "CudaSupportError"])
def test_a_kernel_that_does_not_run(driver, monkeypatch, caplog, kind):
    from numba.cuda.cudadrv import error

    cause = "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"

    def fail():
        raise getattr(error, kind)(f"{cause}\nand a long log")

    monkeypatch.setattr("cemt.ops.cuda.gpu.run_trial_kernel", fail)
    assert_falls_back(resolve_device, f"{cause}. Check with `nvidia-smi`", caplog)


@pytest.mark.parametrize(
    ("code", "message", "warns"),
    [
        ("CUDA_ERROR_NO_DEVICE", "no CUDA GPU was found", False),
        ("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "driver does not start.*MISMATCH", True),
    ],
)
def test_a_driver_that_does_not_start(driver, monkeypatch, caplog, code, message, warns):
    monkeypatch.setattr("numba.cuda.is_available", lambda: False)
    monkeypatch.setattr("numba.cuda.cuda_error", lambda: f"Call to cuInit results in {code}")
    assert_falls_back(resolve_device, message, caplog, warns)


@pytest.fixture
def torch_gpus(monkeypatch):
    """Give torch a build for some architectures, and GPUs of some compute capabilities."""

    def pretend(architectures, *capabilities):
        ones = torch.ones
        monkeypatch.setattr("torch.ones", lambda *shape, device: ones(*shape))
        monkeypatch.setattr("torch.backends.cuda.is_built", lambda: True)
        monkeypatch.setattr("torch.cuda.is_available", lambda: bool(capabilities))
        monkeypatch.setattr("torch.cuda.device_count", lambda: len(capabilities))
        monkeypatch.setattr("torch.cuda.get_arch_list", lambda: architectures)
        monkeypatch.setattr("torch.cuda.get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr("torch.cuda.get_device_name", lambda index: f"GPU {index}")

    return pretend


@pytest.mark.parametrize(
    ("architectures", "capability"),
    [
        (CUDA_12, (7, 0)),
        (CUDA_13, (7, 5)),
        (CUDA_13, (8, 9)),
        (CUDA_13, (10, 3)),
        (CUDA_13, (13, 0)),
        (["sm_90a"], (9, 0)),
        (["gfx90a", "gfx942"], (9, 4)),
    ],
)
def test_torch_uses_a_gpu_that_its_build_supports(torch_gpus, caplog, architectures, capability):
    torch_gpus(architectures, capability)
    assert torch_device("auto") == torch_device("cuda") == "cuda" and torch_device("cpu") == "cpu"
    resolved(config.TrainerConfig("gpu"))
    assert not caplog.messages


@pytest.mark.parametrize(
    ("architectures", "capability"), [(CUDA_13, (7, 0)), (CUDA_13, (6, 1)), (CUDA_12, (12, 0))]
)
def test_torch_has_no_code_for_the_gpu(torch_gpus, caplog, architectures, capability):
    torch_gpus(architectures, capability)
    assert_falls_back(torch_device, "no code for the GPU 0.*Install a build", caplog)


def test_the_trainer_checks_each_gpu_that_it_uses(torch_gpus):
    torch_gpus(CUDA_13, (9, 0), (7, 0))
    resolved(config.TrainerConfig("gpu", devices=1))
    resolved(config.TrainerConfig("cpu", devices=2))
    with pytest.raises(InputError, match=r"GPU 1, of compute capability 7\.0.*trainer.accelerator=cpu"):
        resolved(config.TrainerConfig("gpu", devices=2))


def test_a_driver_too_old_for_torch(torch_gpus, monkeypatch, caplog):
    """torch counts GPUs through NVML, which works with any driver."""
    warning = "CUDA initialization: The NVIDIA driver on your system is too old (found version 12020). Update"
    torch_gpus(CUDA_13, (9, 0))
    monkeypatch.setattr("torch.cuda.is_available", lambda: warnings.warn(warning, stacklevel=1))
    assert_falls_back(torch_device, r"too old \(found version 12020\)\. Check", caplog)
    with pytest.raises(InputError, match="too old"):
        resolved(config.TrainerConfig("gpu"))


@pytest.mark.parametrize("function", ["torch.cuda.get_device_capability", "torch.ones"])
def test_torch_fails_on_the_gpu(torch_gpus, monkeypatch, caplog, function):
    def fail(*arguments, **options):
        raise RuntimeError("CUDA error: busy or unavailable\nand advice on debugging")

    torch_gpus(CUDA_13, (9, 0))
    monkeypatch.setattr(function, fail)
    assert_falls_back(torch_device, "busy or unavailable. Check", caplog)


@pytest.mark.parametrize(("built", "message"), [(True, "CUDA_VISIBLE_DEVICES"), (False, "a CUDA build")])
def test_torch_without_a_gpu_uses_the_cpu_quietly(torch_gpus, monkeypatch, caplog, built, message):
    torch_gpus(CUDA_13)
    monkeypatch.setattr("torch.backends.cuda.is_built", lambda: built)
    assert_falls_back(torch_device, message, caplog, warns=False)
