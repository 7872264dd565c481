"""The labels of a batch, as records."""

from collections.abc import Collection

import pyarrow as pa

from cemt.corpus import Label
from cemt.labels.comparison import Comparison
from cemt.labels.labelling import label
from cemt.labels.sentence import DEFAULT_SENTENCE_MEASURES
from cemt.labels.word import DEFAULT_WORD_MEASURES


def label_records(comparison: Comparison, extra: Collection[str] = ()) -> pa.RecordBatch:
    """A row for each hypothesis, with the default and `extra` sentence scores, and all word tags.

    A missing label is null.
    """
    batch = comparison.batch
    names = dict.fromkeys((*DEFAULT_SENTENCE_MEASURES, *extra))
    scores = {name: pa.array(label(comparison, name), from_pandas=True) for name in names}
    missing = pa.array(~batch.has(Label.REFERENCE))
    tags = {
        name: pa.LargeListArray.from_arrays(batch.hypotheses.offsets, label(comparison, name), mask=missing)
        for name in DEFAULT_WORD_MEASURES
    }
    return pa.record_batch(batch.identify(batch.lists.tokens) | scores | tags)
