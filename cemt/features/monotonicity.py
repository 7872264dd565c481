"""How far a hypothesis' alignment departs from the source's order."""

import numpy as np

from cemt.features.context import Context, shared
from cemt.features.lexicon import alignment
from cemt.ops.launch import kernel
from cemt.ops.ragged import Rows, row_of


@kernel
def _walk(
    links: Rows,
    source_lengths: np.ndarray,
    logs: np.ndarray,
    covered: np.ndarray,
    words: np.ndarray,
    sentences: np.ndarray,
) -> None:
    """Measure each step from one aligned word to the next, from before the source's start to after its end.

    A step's jump is how far it lands from the following source word, so a monotone alignment has none.
    """
    for h in range(len(source_lengths)):
        positions, first_word = row_of(links, h), links[1][h]
        size = source_lengths[h]
        last, before = -1, -1  # the last aligned word, and its source position
        aligned, backward, distinct, jumps, distances = 0, 0, 0, 0.0, 0.0  # sums over the aligned words
        for i in range(len(positions)):
            j = positions[i]
            if j < 0:
                continue
            jump, distance = logs[abs(j - before - 1)], abs((j + 0.5) / size - (i + 0.5) / len(positions))
            words[0, first_word + i], words[2, first_word + i], words[3, first_word + i] = (
                jump,
                j < before,
                distance,
            )
            if last >= 0:
                words[1, first_word + last] = jump
            aligned += 1
            backward += j < before
            distinct += covered[j] != h
            jumps += jump
            distances += distance
            last, before = i, j
            covered[j] = h
        if aligned:
            words[1, first_word + last] = logs[size - before - 1]
            sentences[0, h], sentences[1, h] = backward / max(aligned - 1, 1), jumps / aligned
            sentences[2, h], sentences[4, h] = distances / aligned, distinct / size
        sentences[3, h] = (len(positions) - aligned) / max(len(positions), 1)


@shared
def order(context: Context) -> tuple[np.ndarray, np.ndarray]:
    """Return statistics of the alignment's order, as [4, words] and [5, hypotheses].

    A word has its jump, the next jump, whether it goes back, and its distance from the diagonal; all 0 if
    it is unaligned. A hypothesis has the share of steps back, the mean jump and distance, the share of
    unaligned words, and the share of the source covered.
    """
    hypotheses, lengths = context.batch.hypotheses, context.source.lengths
    links = alignment(context).astype(np.int32), hypotheses.offsets
    logs, covered = np.log1p(np.arange(lengths.max() + 1)), np.full(lengths.max(), -1)
    words, sentences = np.zeros((4, len(hypotheses.tokens)), np.float32), np.zeros((5, len(hypotheses)))
    _walk(links, context.batch.lists.spread(lengths), logs, covered, words, sentences)
    return words, sentences
