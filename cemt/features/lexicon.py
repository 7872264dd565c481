"""Model 1 over an N-best list, through a small dense table: the list's distinct words × its source words."""

from dataclasses import dataclass

import numpy as np

from cemt.features.consensus import same_word
from cemt.features.context import Context, required, shared
from cemt.features.surface import source_predictions, target_predictions
from cemt.ops.launch import in_parallel, kernel
from cemt.ops.ragged import Ragged, Rows, row_of
from cemt.ops.table_lookup import look_up_pairs
from cemt.resources.bundle import FLOOR
from cemt.resources.language_model import Predictions

COVERED = 0.1  # A word is accounted for if a word of the other side gives it with this probability.
_BY_CHANCE = np.float32(0.3)  # the share of a translation's words that the other side is not expected to give


@dataclass(frozen=True, eq=False)
class Tables:
    """A row for each word type of each list, and a cell in it for each source word."""

    cells: Ragged  # P(word | source word)
    backward: np.ndarray  # P(source word | word), for each cell
    forward_empty: np.ndarray  # P(word | the empty word), for each row
    backward_empty: np.ndarray  # P(source word | the empty word), for each source word
    # For each row, over its cells:
    sums: np.ndarray
    best: np.ndarray
    backward_best: np.ndarray
    mutual_best: np.ndarray  # the highest product of the two directions


@kernel
def _summarise(forward: Rows, backward: np.ndarray, out: np.ndarray) -> None:
    """Write the last four fields of `Tables` into the rows of `out`."""
    for row in range(out.shape[1]):
        total, best, backward_best, mutual_best = 0.0, np.float32(0), np.float32(0), np.float32(0)
        for cell in range(np.uint64(forward[1][row]), np.uint64(forward[1][row + 1])):
            total += forward[0][cell]
            best = max(best, forward[0][cell])
            backward_best = max(backward_best, backward[cell])
            mutual_best = max(mutual_best, forward[0][cell] * backward[cell])
        out[0, row], out[1, row], out[2, row], out[3, row] = total, best, backward_best, mutual_best


@shared
def tables(context: Context) -> Tables:
    """Look up both dictionaries for each pair of a list's word types and its source words."""
    batch, types = context.batch, same_word(context).first
    forward, backward = required(context.resources.forward), required(context.resources.backward)
    # Both dictionaries come from one bitext, so one's source ids are the other's target ids.
    targets = types.map_ids(batch.hypotheses.tokens).map_ids(batch.vocabulary.cached(forward.target.lookup))
    sources = context.source.map_ids(batch.vocabulary.cached(forward.source.lookup))
    cells = look_up_pairs(forward.table, targets, sources)
    backward_cells = look_up_pairs(backward.table, targets, sources, backward=True).tokens
    _summarise(cells.arrays, backward_cells, summaries := np.empty((4, len(cells))))
    return Tables(
        cells,
        backward_cells,
        forward.table.lookup(targets.tokens, np.full(len(targets.tokens), forward.empty_word)),
        backward.table.lookup(sources.tokens, np.full(len(sources.tokens), backward.empty_word)),
        *summaries,
    )


def floored_log(probabilities: np.ndarray) -> np.ndarray:
    """Return logs in float32, with no probability counted as lower than `FLOOR`."""
    return np.log(np.maximum(probabilities, FLOOR)).astype(np.float32)


@shared
def forward_logprobs(context: Context) -> np.ndarray:
    """Return for each word the log of its mean probability given the source words and the empty word."""
    table = tables(context)
    mean = (table.sums + table.forward_empty) / (table.cells.lengths + 1)
    return same_word(context).gather(floored_log(mean))


@shared
def forward_best(context: Context) -> np.ndarray:
    """Return for each word the log of its highest probability given any source word."""
    return same_word(context).gather(floored_log(tables(context).best))


def _rarities(predictions: Predictions) -> np.ndarray:
    """Return one over each word's probability with no context, and 0 for an unknown word."""
    return np.exp(np.float32(-np.log(10)) * predictions.unigrams) * (predictions.orders > 0)


def support_of(logprobs: np.ndarray, predictions: Predictions, words: np.ndarray | slice) -> np.ndarray:
    """Return the log of how much likelier Model 1 makes each word than it is anyway, or 0 if it is unknown.

    Unlike Model 1's probability, this is as high for a rare word that is right as for a common one.
    `words` says which of the language model's `predictions` belong to the `logprobs`.
    """
    rarities = _rarities(predictions)[words]
    return np.log(_BY_CHANCE + (1 - _BY_CHANCE) * np.exp(logprobs) * rarities) * (rarities > 0)


@shared
def support(context: Context) -> np.ndarray:
    """Return for each word the log of how much likelier the source makes it than it is anyway."""
    return support_of(forward_logprobs(context), target_predictions(context), slice(None))


@kernel
def _explain_source(
    start: int,
    stop: int,
    types: Rows,
    lists: np.ndarray,
    table: Rows,
    empty: Rows,
    rarities: Rows,
    sums: np.ndarray,
    best: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each hypothesis' three `backward_scores` to `out`. `sums` and `best` are scratch space."""
    for h in range(start, stop):
        words, base, rarity = row_of(types, h), row_of(empty, lists[h]), row_of(rarities, lists[h])
        for j in range(len(base)):
            sums[j], best[j] = base[j], 0
        for word in words:
            row = row_of(table, word)
            for j in range(len(row)):
                sums[j] += row[j]
                best[j] = max(best[j], row[j])
        for j in range(len(base)):
            mean = sums[j] / np.float32(len(words) + 1)
            out[0, h] += np.log(max(mean, np.float32(FLOOR))) / len(base)
            out[1, h] += (best[j] >= COVERED) / len(base)
            if rarity[j]:
                out[2, h] += np.log(_BY_CHANCE + (1 - _BY_CHANCE) * mean * rarity[j]) / len(base)


@shared
def backward_scores(context: Context) -> np.ndarray:
    """Return [3, hypotheses]: the source words' mean log-probability, share covered and mean support."""
    types = same_word(context).ids
    source, lists = context.source, context.batch.lists.rows
    table = tables(context).backward, tables(context).cells.offsets
    empty = tables(context).backward_empty, source.offsets
    out = np.zeros((3, len(types)))
    rarities = _rarities(source_predictions(context)), source.offsets

    def part(start: int, stop: int) -> None:
        sums, best = np.empty((2, source.lengths.max()), np.float32)
        _explain_source(start, stop, types.arrays, lists, table, empty, rarities, sums, best, out)

    in_parallel(part, (types.lengths // 4 + 5) * source.lengths[lists])
    return out


@kernel
def _nearest(types: Rows, candidates: Rows, source_lengths: np.ndarray, out: np.ndarray) -> None:
    """Choose for each word the candidate source position that is nearest to the diagonal, or -1."""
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
    """Return each word's source position, or -1: the system's, or Model 1's best nearest the diagonal."""
    if "alignment" in context.inputs.present:
        return required(context.batch.alignment)
    table, types = tables(context), same_word(context).ids
    needed = np.where(table.best >= np.maximum(table.forward_empty, FLOOR / 2), table.best, np.inf)
    best_cells = np.flatnonzero(table.cells.tokens >= table.cells.spread(needed.astype(np.float32)))
    rows = Ragged(best_cells, best_cells.searchsorted(table.cells.offsets))
    candidates = Ragged(best_cells - rows.spread(table.cells.offsets[:-1]), rows.offsets)
    out = np.empty(len(types.tokens), np.int32)
    _nearest(types.arrays, candidates.arrays, context.batch.lists.spread(context.source.lengths), out)
    return out
