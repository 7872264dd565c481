"""The GPU's tests, then its times beside two of the CPU's cores, on made-up data and with transfers.

The kernels need only Numba and numba-cuda. Training is compared too where the rest of cemt is installed.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.setdefault("NUMBA_NUM_THREADS", "2")

import made_up
import numpy as np
from timing import call, header, row, timed

from cemt.errors import InputError
from cemt.ops import align, centre_distances, list_edit_distances, resolve_device, train_model1


def compare(name: str, work: Callable[..., object], check: Callable[..., None]) -> None:
    """Time the work on both devices, and check that the results agree."""
    (cpu, expected), (gpu, actual) = (timed(partial(work, device=device), 3) for device in ("cpu", "cuda"))
    check(actual, expected)
    row(name, "cemt on the CPU", cpu, gpu)


def distances(count: int, size: int) -> None:
    """Compare edit distances and alignments on `count` made-up lists of `size` hypotheses."""
    rng, same = np.random.default_rng(0), np.testing.assert_array_equal
    sources, name = made_up.sentences(rng, count), f"{count:,} {size:,}-best lists"
    hypotheses, lists = made_up.lists(rng, sources, size), np.arange(count + 1) * size
    pairs = np.stack([np.arange(count * size), np.arange(count * size) // size])
    compare(f"Distances to the centre, {name}", partial(centre_distances, hypotheses, lists), same)
    compare("The whole matrices", lambda device: list_edit_distances(hypotheses, lists, device).tokens, same)
    compare(
        "Alignment with references",
        lambda device: align(hypotheses, sources, pairs, device).matched.tokens,
        same,
    )


def training() -> None:
    """Compare training on the bundled example, by IROC, as rounding makes the weights differ."""

    def iroc(device: str) -> list[float]:
        with TemporaryDirectory() as folder:
            settings = f"device={device}", f"trainer.accelerator={device.replace('cuda', 'gpu')}"
            script = Path(__file__).resolve().parent.parent / "train.py"
            call(
                sys.executable, script, *settings, f"cache_dir={folder}/store", f"hydra.run.dir={folder}/run"
            )
            metrics = json.loads(Path(folder, "run/metrics.json").read_bytes())
        return [metrics[level]["iroc"] for level in ("sentence", "word")]

    compare("`train.py`, from process start", iroc, partial(np.testing.assert_allclose, atol=0.02))


def main() -> None:
    """Test the GPU's kernels, and print the table of times."""
    try:
        resolve_device("cuda")
    except InputError as error:
        raise SystemExit(f"Nothing was tested or timed. {error}") from None
    import gpu_checks
    from numba import cuda

    gpu_checks.main()
    print(cuda.get_current_device().name)
    header("Work", "Beside", "CPU", "GPU", "Ratio")
    distances(5000, 100)
    distances(500, 1000)
    for count in 30_000, 1_000_000:
        em = partial(train_model1, *made_up.bitext(np.random.default_rng(0), count), empty_word=0)
        compare(f"Model 1, {count:,} pairs", em, gpu_checks.same_tables)
    if find_spec("hydra") and find_spec("pytorch_lightning"):
        training()
    else:
        print("Training was not tested: it needs `pip install .`.")


if __name__ == "__main__":
    main()
