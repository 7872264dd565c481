"""The CUDA kernels beside the CPU's, transfers included, on made-up data. It needs only NumPy and Numba."""

from functools import partial

import numpy as np
from timing import header, row, timed

from cemt.ops import Ragged, align, list_edit_distances, resolve_device, train_model1
from cemt.ops.ragged import offsets_of

rng = np.random.default_rng(0)


def sentences(count: int) -> Ragged:
    """5 to 55 words, from a Zipf distribution over 30,000."""
    offsets = offsets_of(rng.integers(5, 56, count))
    return Ragged((30_000 ** rng.random(offsets[-1])).astype(np.int32), offsets)


def variants(bases: Ragged, size: int) -> Ragged:
    """N-best lists: each sentence many times, with one word in ten replaced by its one alternative."""
    copies = bases.take(np.repeat(np.arange(len(bases)), size))
    return Ragged(copies.tokens + (rng.random(len(copies.tokens)) < 0.1), copies.offsets)


def main() -> None:
    resolve_device("cuda")
    header("Work", "Beside", "CPU", "GPU", "Ratio")
    references = sentences(500)
    lists, pairs = variants(references, 300), np.stack([np.arange(150_000), np.arange(150_000) // 300])
    small, large = (sentences(30_000), sentences(30_000)), (sentences(300_000), sentences(300_000))
    works = {
        "All-pairs edit distance, 500 300-best lists": lambda d: (
            list_edit_distances(lists, np.arange(501) * 300, d).tokens
        ),
        "Alignment of those with references": lambda d: align(lists, references, pairs, d).matched.tokens,
        "Model 1, 30,000 pairs": lambda d: train_model1(*small, empty_word=0, device=d).probabilities,
        "Model 1, 300,000 pairs": lambda d: train_model1(*large, empty_word=0, device=d).probabilities,
    }
    for name, work in works.items():
        (cpu, expected), (gpu, found) = (timed(partial(work, device), 3) for device in ("cpu", "cuda"))
        np.testing.assert_allclose(found, expected, rtol=1e-9)
        row(name, "cemt on the CPU", cpu, gpu)


if __name__ == "__main__":
    main()
