"""The least confident sentences of a stream, in memory that does not grow with it."""

from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.ops.hashing import distinct


def shortlisted(
    scored: Iterable[tuple[pa.RecordBatch, np.ndarray]], count: int
) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
    """Yield the records again, each block with a mask of those among the `count` least confident.

    The first among equals is taken. A sentence is taken once however often it occurs, and a blank line never.
    """
    # The shortlist so far, the least confident first.
    sentences = pa.array([], pa.string())
    confidences = np.empty(0)
    rows = np.empty(0, np.int64)  # in the whole stream
    with TemporaryFile() as spool:
        offsets = [0]
        for records, confidence in scored:
            with pa.ipc.new_stream(spool, records.schema) as out:
                out.write(records)
            keys = _keys(records)
            cutoff = confidences[-1] if len(rows) == count else np.inf
            new = np.flatnonzero((confidence < cutoff) & np.asarray(pc.not_equal(keys, "")))
            sentences = pa.concat_arrays([sentences, keys.take(new)])
            confidences = np.append(confidences, confidence[new])
            rows = np.append(rows, offsets[-1] + new)
            order = confidences.argsort(kind="stable")
            lowest = order[distinct(np.asarray(sentences.dictionary_encode().indices)[order])[1][:count]]
            sentences, confidences, rows = sentences.take(lowest), confidences[lowest], rows[lowest]
            offsets.append(offsets[-1] + len(records))
        spool.seek(0)
        for start in offsets[:-1]:
            [records] = pa.ipc.open_stream(spool)
            yield records, np.isin(start + np.arange(len(records)), rows)


def _keys(records: pa.RecordBatch) -> pa.Array:
    """Return what makes two sentences the same: their source, or without one their translation."""
    source, text = (pc.utf8_trim_whitespace(records[name].fill_null("")) for name in ("source", "text"))
    return pc.if_else(pc.equal(source, ""), text, source)
