"""A new sentence from the most confident words of a list's aligned hypotheses.

The selected hypothesis, the backbone, takes each edit whose words are likelier than those that it replaces,
the best first. Edits are runs of words with the spacing and case of their hypothesis, so no rule of any
language is needed to join them.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.edits import Edits, in_characters
from cemt.apps.records import word_field, word_spans
from cemt.corpus import Batch
from cemt.corpus.spans import Spans
from cemt.ops.hashing import pair, sums_of
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, offsets_of, ranges

_COST = 0.2  # of changing a word; chosen on validation sentences


def combined(batch: Batch, records: pa.RecordBatch, backbones: np.ndarray) -> pa.Array:
    """Return a new sentence for each list, given the records of all hypotheses and each list's backbone."""
    words = word_spans(records)
    edits = Edits.of(batch, backbones)
    old, new = edits.old, edits.new
    lists = batch.lists.rows[old.rows]
    # The gaps before, between and after the backbones' words are numbered through the batch.
    gaps = offsets_of(batch.hypotheses.lengths[backbones] + 1)
    first, last = gaps[lists] + old.starts, gaps[lists] + old.ends
    groups, _ = edits.group_equal(pc.utf8_lower(in_characters(new, batch, words).read(batch.texts)))
    size = batch.lists.lengths[lists]
    changing = np.sort(first).searchsorted(last, "right") - np.sort(last).searchsorted(first)
    # The share of the list that makes this edit, less the share that leaves the span as it is.
    votes = (np.bincount(groups)[groups] - np.maximum(size - changing, 0)) / size

    p = word_field(records, "p_correct")
    gains = _surplus(new, batch, p * _is_added(batch, backbones)) - _surplus(old, batch, p) + votes
    gains -= _COST * np.maximum(old.ends - old.starts, new.ends - new.starts)
    chosen = np.zeros(len(gains), bool)
    best_first = np.argsort(-gains, kind="stable")[: np.sum(gains > 0)]
    _choose(best_first, first, last, np.zeros(gaps[-1], bool), chosen)

    order = np.flatnonzero(chosen)[first[chosen].argsort()]
    added = _with_next_word(new.take(order), batch, words).read(batch.texts)
    return _with_next_word(old.take(order), batch, words).replace(batch.texts, added).take(backbones)


def _is_added(batch: Batch, backbones: np.ndarray) -> np.ndarray:
    """Mask the words that are commoner in their hypothesis than in the backbone. Others have only moved."""
    words = batch.hypotheses
    keys = pair(words.rows, words.tokens)
    in_backbone = pair(words.spread(batch.lists.spread(backbones)), words.tokens)
    return sums_of(keys, keys) > sums_of(keys, in_backbone)


def _surplus(runs: Spans, batch: Batch, p: np.ndarray) -> np.ndarray:
    """Sum, over each run of words, how far their probabilities are above a half."""
    sizes = runs.ends - runs.starts
    return Ragged.numbering(sizes).sum(
        p[ranges(batch.hypotheses.offsets[runs.rows] + runs.starts, sizes)] - 0.5
    )


@kernel
def _choose(
    order: np.ndarray, first: np.ndarray, last: np.ndarray, used: np.ndarray, chosen: np.ndarray
) -> None:
    """Mark edits as `chosen` in the given order, but none that shares a gap with one already chosen."""
    for edit in order:
        free = True
        for gap in range(first[edit], last[edit] + 1):
            free &= not used[gap]
        chosen[edit] = free
        for gap in range(first[edit], last[edit] + 1):
            used[gap] |= free


def _with_next_word(runs: Spans, batch: Batch, words: Spans) -> Spans:
    """Return each run's characters, from the end of the word before it to the end of the word after it.

    The word after is included because an edit may change its case.
    """
    after = np.minimum(runs.ends + 1, batch.hypotheses.lengths[runs.rows])
    starts, ends = (
        in_characters(Spans(runs.rows, 0 * positions, positions), batch, words).ends
        for positions in (runs.starts, after)
    )
    return Spans(runs.rows, starts, ends)
