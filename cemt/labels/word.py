"""Word tags, 1 for correct. Each measure uses the reference that is nearest under it, the first on a tie."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cemt.corpus import Label
from cemt.labels.comparison import Comparison
from cemt.ops.launch import in_parallel, kernel
from cemt.ops.ragged import Rows, row_of


@kernel
def _match(
    start: int,
    stop: int,
    hypotheses: Rows,
    references: Rows,
    choice: np.ndarray,
    anywhere: bool,
    unused: np.ndarray,
    tags: Rows,
    distances: np.ndarray,
) -> None:
    """`unused` counts the reference's words that no hypothesis word has claimed yet, and is left as zeros."""
    for h in range(start, stop):
        words, reference, own = row_of(hypotheses, h), row_of(references, choice[h]), row_of(tags, h)
        if anywhere:
            for word in reference:
                unused[np.uint32(word)] += 1
            for i in range(len(words)):
                own[i] = unused[np.uint32(words[i])] > 0
                unused[np.uint32(words[i])] -= own[i]
            for word in reference:
                unused[np.uint32(word)] = 0
        else:
            for i in range(min(len(words), len(reference))):
                own[i] = words[i] == reference[i]
        distance = max(len(words), len(reference))
        for i in range(len(own)):
            distance -= own[i]
        distances[h] = distance


def _nearest(comparison: Comparison, candidates: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """From tags and distances for each reference, the tags at the least distance."""
    tags, least = candidates[0]
    for other, distances in candidates[1:]:
        tags = np.where(comparison.batch.hypotheses.spread(distances < least), other, tags)
        least = np.minimum(least, distances)
    return tags


def _matched(comparison: Comparison, anywhere: bool) -> np.ndarray:
    hypotheses, words = comparison.batch.hypotheses, len(comparison.batch.vocabulary)
    sentences = hypotheses.arrays, comparison.references.arrays

    def against(choice: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        tags, distances = np.zeros(len(hypotheses.tokens), np.int8), np.empty(len(hypotheses), np.int64)

        def part(start: int, stop: int) -> None:
            unused = np.zeros(words, np.int32)
            _match(start, stop, *sentences, choice, anywhere, unused, (tags, hypotheses.offsets), distances)

        in_parallel(part, 3 * hypotheses.lengths)
        return tags, distances

    return _nearest(comparison, [against(choice) for choice in comparison.choices])


def pos(comparison: Comparison) -> np.ndarray:
    return _matched(comparison, anywhere=False)


def wer(comparison: Comparison) -> np.ndarray:
    return _nearest(comparison, [(a.matched.tokens, a.distance) for a in comparison.alignments])


def per(comparison: Comparison) -> np.ndarray:
    return _matched(comparison, anywhere=True)


def tags(comparison: Comparison) -> np.ndarray:
    batch = comparison.batch
    return np.zeros(len(batch.hypotheses.tokens), np.int8) if batch.tags is None else batch.tags


@dataclass(frozen=True)
class WordMeasure:
    tag: Callable[[Comparison], np.ndarray]
    definition: str  # completes "A word is correct if …"
    needs: Label = Label.REFERENCE


WORD_MEASURES = {
    "pos": WordMeasure(pos, "it stands at the same position in the reference (Pos)"),
    "wer": WordMeasure(wer, "it is aligned to itself in the reference (WER)"),
    "per": WordMeasure(per, "it is in the reference, counting occurrences (PER)"),
    "tags": WordMeasure(tags, "it is tagged OK", Label.TAGS),
}
DEFAULT_WORD_MEASURES = "pos", "wer", "per"  # those that a reference gives
