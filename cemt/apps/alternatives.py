"""The phrases that the other hypotheses of an N-best list have in place of those of its first."""

import numpy as np
import pyarrow as pa

from cemt.apps.edits import Edits, in_characters
from cemt.corpus import Batch, Tokenizer
from cemt.corpus.spans import Spans
from cemt.ops.ragged import offsets_of, ranges

_PER_WORD = 5  # Each word keeps at least this many of its alternatives.


def alternatives(batch: Batch, tokenizer: Tokenizer) -> pa.Array:
    """Return, for each list, records with the fields of `Alternative`.

    The commonest come first, and among equals those of the better hypotheses.
    """
    starts, ends = tokenizer.cut(batch.texts).spans()
    words = Spans(starts.rows, starts.tokens, ends.tokens)
    edits = _with_neighbours_of_insertions(Edits.of(batch, batch.list_offsets[:-1]), batch)
    edits = edits.take(edits.old.ends > edits.old.starts)
    texts = in_characters(edits.new, batch, words).read(batch.texts)
    groups, first = edits.group_equal(texts)
    counts = np.bincount(groups)
    order = np.lexsort((-counts, edits.old.rows[first]))
    order = order[_first_for_some_word(edits.old.take(first[order]), batch)]
    old = in_characters(edits.old.take(first[order]), batch, words)
    lists = batch.lists.rows[old.rows]
    fields = {
        "text": texts.take(first[order]),
        "start": old.starts,
        "end": old.ends,
        "share": counts[order] / batch.lists.lengths[lists],
    }
    offsets = offsets_of(np.bincount(lists, minlength=len(batch)))
    return pa.LargeListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields.values(), list(fields)))


def _with_neighbours_of_insertions(edits: Edits, batch: Batch) -> Edits:
    """Widen each insertion to the word on either side, so that it is an alternative to both."""
    old, new = edits.old, edits.new
    is_insertion = old.ends == old.starts
    before, after = (
        is_insertion & (old.starts > 0),
        is_insertion & (old.ends < batch.hypotheses.lengths[old.rows]),
    )
    return Edits(*(runs._replace(starts=runs.starts - before, ends=runs.ends + after) for runs in (old, new)))


def _first_for_some_word(runs: Spans, batch: Batch) -> np.ndarray:
    """Return the indices of the runs of words that are among the first few to cover some word."""
    sizes = runs.ends - runs.starts
    covered = ranges(batch.hypotheses.offsets[runs.rows] + runs.starts, sizes)
    order = covered.argsort(kind="stable")
    rank_for_word = np.arange(len(order)) - covered[order].searchsorted(covered[order])
    return np.unique(np.arange(len(sizes)).repeat(sizes)[order[rank_for_word < _PER_WORD]])
