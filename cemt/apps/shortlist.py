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
    """The records again, each block with a mask of those among the `count` least confident.

    The first among equals is taken. A sentence is taken once however often it occurs, and a blank line never.
    """
    sentences, confidences, places = pa.array([], pa.string()), np.empty(0), np.empty(0, np.int64)
    with TemporaryFile() as spool:
        blocks = [0]
        for records, confidence in scored:
            with pa.ipc.new_stream(spool, records.schema) as out:
                out.write(records)
            names = _names(records)
            worst = confidences[-1] if len(places) == count else np.inf
            new = np.flatnonzero((confidence < worst) & np.asarray(pc.not_equal(names, "")))
            sentences = pa.concat_arrays([sentences, names.take(new)])
            confidences, places = np.append(confidences, confidence[new]), np.append(places, blocks[-1] + new)
            order = confidences.argsort(kind="stable")
            kept = order[distinct(np.asarray(sentences.dictionary_encode().indices)[order])[1][:count]]
            sentences, confidences, places = sentences.take(kept), confidences[kept], places[kept]
            blocks.append(blocks[-1] + len(records))
        spool.seek(0)
        for start in blocks[:-1]:
            [records] = pa.ipc.open_stream(spool)
            yield records, np.isin(start + np.arange(len(records)), places)


def _names(records: pa.RecordBatch) -> pa.Array:
    """What makes two sentences the same: their source, or without one their translation."""
    source, text = (pc.utf8_trim_whitespace(records[name].fill_null("")) for name in ("source", "text"))
    return pc.if_else(pc.equal(source, ""), text, source)
