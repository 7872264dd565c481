"""The operations that take a `device`. Each checks its arguments, then runs on the CPU or on a CUDA GPU.

`cemt.ops.cuda` is imported only when a GPU is used, because Numba's CUDA target is slow to import.
"""

import numpy as np
from numpy.typing import ArrayLike

from cemt.errors import InputError
from cemt.ops import alignment, centres, edit_distance, model1
from cemt.ops.alignment import Alignments
from cemt.ops.devices import resolve_device
from cemt.ops.model1 import TranslationTable
from cemt.ops.ragged import Ragged, checked_offsets, offsets_of


def align(
    hypotheses: Ragged, references: Ragged, pairs: np.ndarray | None = None, device: str = "cpu"
) -> Alignments:
    """Align hypothesis `pairs[0, n]` with reference `pairs[1, n]`; by default, the n-th with the n-th."""
    if pairs is None:
        pairs = np.tile(np.arange(len(hypotheses)), (2, 1))
    else:
        pairs = np.array(pairs, np.int64, order="C")
    limits = [[len(hypotheses)], [len(references)]]
    if pairs.ndim != 2 or len(pairs) != 2 or ((pairs < 0) | (pairs >= limits)).any():
        raise InputError("Pairs must be two rows of indices: into the hypotheses, and into the references.")
    offsets = offsets_of(hypotheses.lengths[pairs[0]])
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        scores, matched = cuda.align(hypotheses, references, pairs, offsets)
    else:
        scores, matched = alignment.align(hypotheses, references, pairs, offsets)
    return Alignments(scores[0], scores[1], Ragged(matched, offsets))


def list_edit_distances(hypotheses: Ragged, lists: ArrayLike, device: str = "cpu") -> Ragged:
    """Return each list's N × N matrix of edit distances, flattened. `lists` are offsets into `hypotheses`."""
    lists = checked_offsets(lists, len(hypotheses))
    offsets = edit_distance.matrix_offsets(lists)
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        return Ragged(cuda.list_edit_distances(hypotheses, lists, offsets), offsets)
    return Ragged(edit_distance.list_edit_distances(hypotheses, lists, offsets), offsets)


def pairwise_edit_distance(tokens: ArrayLike, offsets: ArrayLike, device: str = "cpu") -> np.ndarray:
    """Return the N × N int32 matrix of edit distances of N sentences, given as flat ids and N + 1 offsets."""
    if device == "cpu" and (matrix := edit_distance.small_list_distances(tokens, offsets)) is not None:
        return matrix
    sentences = Ragged.checked(tokens, offsets)
    size = len(sentences)
    return list_edit_distances(sentences, [0, size], device).tokens.reshape(size, size)


def centre_distances(hypotheses: Ragged, lists: ArrayLike, device: str = "cpu") -> tuple[np.ndarray, ...]:
    """Return three edit distances for each hypothesis: summed over its list, to the centre, and to the first.

    A GPU returns these alone, since the full matrices take longer to fetch than to compute.
    """
    lists = checked_offsets(lists, len(hypotheses))
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        return cuda.centre_distances(hypotheses, lists)
    return centres.centre_distances(hypotheses, lists)


def train_model1(
    source: Ragged,
    target: Ragged,
    iterations: int | None = 5,
    *,
    empty_word: int | None = None,
    device: str = "cpu",
) -> TranslationTable:
    """Estimate P(target word | source word) from sentence pairs, in O(Σ mn) an iteration.

    With `empty_word`, that id is added to every source sentence and EM starts uniform over all target
    words, as in Brown et al. Without, it starts uniform over those that each source word is seen with.
    With `iterations=None` it runs until it converges, or for `model1.MAX_ROUNDS`.
    """
    if resolve_device(device) == "cuda":
        from cemt.ops import cuda

        model1.check_bitext(source, target, empty_word)
        return cuda.train_model1(source, target, iterations, empty_word)
    return model1.fit_model1(model1.Pairs.of(source, target, empty_word), iterations, empty_word is not None)
