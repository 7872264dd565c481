"""Model 1 over an N-best list, through a small dense table: the list's distinct words × its source words."""

from dataclasses import dataclass

import numpy as np

from cemt.features.consensus import same_word
from cemt.features.context import Context, present, shared
from cemt.ops.launch import in_parallel, kernel
from cemt.ops.ragged import Ragged, Rows, row_of
from cemt.resources.bundle import FLOOR

COVERED = 0.1  # A word is accounted for if a word of the other side gives it with this probability.


@dataclass(frozen=True, eq=False)
class Tables:
    """A row for each word type of each list, and a cell in it for each source word."""

    cells: Ragged  # the source word's place in the batch
    forward: np.ndarray  # P(word | source word), for each cell
    backward: np.ndarray  # P(source word | word), for each cell
    forward_empty: np.ndarray  # P(word | the empty word), for each row
    backward_empty: np.ndarray  # P(source word | the empty word), for each source word


@shared
def tables(context: Context) -> Tables:
    batch, source, types = context.batch, context.source, same_word(context)
    forward, backward = present(context.resources.forward), present(context.resources.backward)
    cells = Ragged.numbering(source.lengths).take(types.first.rows)
    words = batch.hypotheses.tokens[types.first.tokens]
    # Both dictionaries come from one bitext, so one's source ids are the other's target ids.
    targets = forward.target.lookup(batch.vocabulary)[words]
    sources = forward.source.lookup(batch.vocabulary)[source.tokens]
    row, column = cells.spread(targets), sources[cells.tokens]
    return Tables(
        cells,
        forward.table.lookup(row, column).astype(np.float32),
        backward.table.lookup(column, row).astype(np.float32),
        forward.table.lookup(targets, np.full(len(targets), forward.empty_word)),
        backward.table.lookup(sources, np.full(len(sources), backward.empty_word)),
    )


def floored_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, FLOOR)).astype(np.float32)


@shared
def forward_logprobs(context: Context) -> np.ndarray:
    """For each word, the log of its mean probability given the source words and the empty word."""
    own = tables(context)
    mean = (own.cells.sum(own.forward) + own.forward_empty) / (own.cells.lengths + 1)
    return same_word(context).each(floored_log(mean))


@shared
def forward_best(context: Context) -> np.ndarray:
    """For each word, the log of its highest probability given any source word."""
    return same_word(context).each(floored_log(tables(context).cells.max(tables(context).forward)))


@kernel
def _explain_source(
    start: int,
    stop: int,
    types: Rows,
    lists: np.ndarray,
    table: Rows,
    empty: Rows,
    sums: np.ndarray,
    best: np.ndarray,
    out: np.ndarray,
) -> None:
    for h in range(start, stop):
        words, base = row_of(types, h), row_of(empty, lists[h])
        for j in range(len(base)):
            sums[j], best[j] = base[j], 0
        for word in words:
            row = row_of(table, word)
            for j in range(len(row)):
                sums[j] += row[j]
                best[j] = max(best[j], row[j])
        for j in range(len(base)):
            out[0, h] += np.log(max(sums[j] / np.float32(len(words) + 1), np.float32(FLOOR))) / len(base)
            out[1, h] += (best[j] >= COVERED) / len(base)


@shared
def backward_scores(context: Context) -> np.ndarray:
    """For each hypothesis: the mean log-probability of the source words, and the share covered."""
    own, types, source, lists = (
        tables(context),
        same_word(context).ids,
        context.source,
        context.batch.lists.rows,
    )
    table, empty = (own.backward, own.cells.offsets), (own.backward_empty, source.offsets)
    out = np.zeros((2, len(types)))

    def part(start: int, stop: int) -> None:
        sums, best = np.empty((2, source.lengths.max()), np.float32)
        _explain_source(start, stop, types.arrays, lists, table, empty, sums, best, out)

    in_parallel(part, (types.lengths // 4 + 5) * source.lengths[lists])
    return out


@kernel
def _nearest(types: Rows, candidates: Rows, source_lengths: np.ndarray, out: np.ndarray) -> None:
    for h in range(len(source_lengths)):
        words = row_of(types, h)
        for i in range(len(words)):
            diagonal, best = (i + 0.5) * source_lengths[h] / len(words) - 0.5, -1
            for j in row_of(candidates, words[i]):
                if best < 0 or abs(j - diagonal) < abs(best - diagonal):
                    best = j
            out[types[1][h] + i] = best


@shared
def alignment(context: Context) -> np.ndarray:
    """Each word's source position, or -1: the system's, or Model 1's best, with ties to the diagonal."""
    if "alignment" in context.inputs.present:
        return present(context.batch.alignment)
    own, types = tables(context), same_word(context).ids
    needed = np.maximum(own.cells.max(own.forward), np.maximum(own.forward_empty, FLOOR / 2))
    candidates = Ragged(own.cells.positions, own.cells.offsets).filter(
        own.forward >= own.cells.spread(needed)
    )
    out = np.empty(len(types.tokens), np.int32)
    _nearest(types.arrays, candidates.arrays, context.batch.lists.spread(context.source.lengths), out)
    return out
