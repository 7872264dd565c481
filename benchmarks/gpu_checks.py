"""The CUDA kernels must give the CPU's results: on a gpu, or in Numba's simulator."""

import warnings

import made_up
import numpy as np
from numba import config
from numpy.testing import assert_allclose, assert_array_equal

from cemt.errors import InputError
from cemt.ops import Ragged, TranslationTable, align, centre_distances, list_edit_distances, train_model1
from cemt.ops.cuda import gpu
from cemt.ops.ragged import offsets_of

DEVICES = "cuda", "cpu"
TOLERANCE = 1e-9  # of Model 1's probabilities, relative. All else is equal.


def same_tables(actual: TranslationTable, expected: TranslationTable) -> None:
    """Assert that two translation tables agree. A row's cells may be in any order."""
    assert_array_equal(actual.cells.offsets, expected.cells.offsets)
    assert_allclose(
        actual.lookup(expected.cells.rows, expected.cells.tokens), expected.probabilities, TOLERANCE
    )


def check_lists(hypotheses: Ragged, lists: list[int]) -> None:
    """Assert that both devices give the same distances within lists."""
    assert_array_equal(*(list_edit_distances(hypotheses, lists, device).tokens for device in DEVICES))
    assert_array_equal(*(centre_distances(hypotheses, lists, device) for device in DEVICES))


def check_pairs(sentences: Ragged, pairs: np.ndarray) -> None:
    """Assert that both devices give the same alignments."""
    results = [align(sentences, sentences, pairs, device) for device in DEVICES]
    assert_array_equal(
        *(np.concatenate([result.distance, result.matches, result.matched.tokens]) for result in results)
    )


def check_em(source: Ragged, target: Ragged, iterations: int | None, empty_word: int | None) -> None:
    """Assert that both devices train the same Model 1."""
    same_tables(*(train_model1(source, target, iterations, empty_word=empty_word, device=d) for d in DEVICES))


def edges() -> None:
    """Check empty input, empty sentences, and lengths around a block's 64 words."""
    rng, nothing = np.random.default_rng(0), Ragged.of([])
    sentences = Ragged.of([rng.integers(-1, 3, n) for n in (0, 0, 1, 63, 64, 65, 129)])
    check_lists(nothing, [0])
    check_lists(sentences, [0, 0, 2])
    check_lists(sentences, [1, 7])
    check_pairs(nothing, np.empty((2, 0), int))
    check_pairs(sentences, np.array([[0, 0, 2, 2, 5], [1, 2, 0, 6, 4]]))
    check_em(nothing, nothing, 2, 9)
    for iterations, empty_word in (0, 9), (0, None), (2, 9), (None, None):
        check_em(
            Ragged.of([[], [1], [1, 2, 1], [3]]), Ragged.of([[5], [], [2], [4, 4]]), iterations, empty_word
        )


def batches(count: int) -> None:
    """Check random input with ample GPU memory, and with so little that it takes several batches."""
    rng = np.random.default_rng(1)
    default_limit = gpu.MAX_BYTES
    sources = made_up.sentences(rng, count, 6)
    hypotheses = made_up.lists(rng, sources, 4)
    source, target = made_up.bitext(rng, 15 * count, 3)
    source, target = (Ragged(side.tokens % (count // 2), side.offsets) for side in (source, target))
    cells = len(train_model1(source, target, 0, empty_word=count).probabilities)
    for gpu.MAX_BYTES in default_limit, 100 * count:
        check_lists(hypotheses, offsets_of([4] * count))
        check_pairs(hypotheses, rng.integers(0, len(hypotheses), (2, 2 * count)))
    for gpu.MAX_BYTES in default_limit, 96 * cells:
        check_em(source, target, 2, count)
    gpu.MAX_BYTES = 20 * cells
    with np.testing.assert_raises_regex(InputError, "does not fit"):
        train_model1(source, target, empty_word=count, device="cuda")
    gpu.MAX_BYTES = default_limit


def main() -> None:
    """Run all checks. The simulator gets only the small ones."""
    if config.ENABLE_CUDASIM:
        gpu.MAX_THREADS = 3  # Each is a Python thread.
        warnings.filterwarnings("ignore", "overflow")  # Bit vectors and hashes wrap around.
    edges()
    for count in [8] if config.ENABLE_CUDASIM else [8, 1000]:
        batches(count)
    print("The CUDA kernels give the CPU's results.")


if __name__ == "__main__":
    main()
