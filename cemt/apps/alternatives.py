"""What a list offers in place of the words of its first hypothesis."""

import numpy as np
import pyarrow as pa

from cemt.apps.edits import Edits, in_characters
from cemt.corpus import Batch, Tokenizer
from cemt.corpus.spans import Spans
from cemt.ops.ragged import offsets_of, ranges

EACH = 5  # alternatives that a word is sure to keep


def alternatives(batch: Batch, tokenizer: Tokenizer) -> pa.Array:
    """For each list, records with the fields of `Alternative`.

    The commonest come first, and among equals those of the better hypotheses.
    """
    starts, ends = tokenizer.cut(batch.texts).spans()
    words = Spans(starts.rows, starts.tokens, ends.tokens)
    edits = Edits.of(batch, batch.list_offsets[:-1])
    edits = edits.take(edits.old.ends > edits.old.starts)
    texts = in_characters(edits.new, batch, words).read(batch.texts)
    numbers, first = edits.kinds(texts)
    counts = np.bincount(numbers)
    order = np.lexsort((-counts, edits.old.rows[first]))
    order = order[_leading(edits.old.take(first[order]), batch)]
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


def _leading(runs: Spans, batch: Batch) -> np.ndarray:
    """The runs that are among the first few to cover some word."""
    sizes = runs.ends - runs.starts
    covered = ranges(batch.hypotheses.offsets[runs.rows] + runs.starts, sizes)
    order = covered.argsort(kind="stable")
    ahead = np.arange(len(order)) - covered[order].searchsorted(covered[order])
    return np.unique(np.arange(len(sizes)).repeat(sizes)[order[ahead < EACH]])
