"""The labels of a batch, as the records that `cemt label` writes."""

from collections.abc import Collection

import pyarrow as pa

from cemt.labels.comparison import Comparison
from cemt.labels.labelling import label, level_of, needed_by
from cemt.labels.sentence import DEFAULT_SENTENCE_MEASURES
from cemt.labels.word import DEFAULT_WORD_MEASURES


def label_records(comparison: Comparison, extra: Collection[str] = ()) -> pa.RecordBatch:
    """Return a row for each hypothesis, with a column for each default and each `extra` measure.

    A column holds a score, or a list of tags. A missing label is null.
    """
    batch = comparison.batch
    names = dict.fromkeys((*DEFAULT_SENTENCE_MEASURES, *extra, *DEFAULT_WORD_MEASURES))
    columns = {name: _column(comparison, name) for name in names}
    return pa.record_batch(batch.identify(batch.lists.tokens) | columns)


def _column(comparison: Comparison, measure: str) -> pa.Array:
    batch, level = comparison.batch, level_of(measure)
    values = label(comparison, measure)
    if not level.has_tags:
        return pa.array(values, from_pandas=True)
    missing = pa.array(~batch.has(needed_by(measure)))
    return pa.LargeListArray.from_arrays(level.rows(batch).offsets, values, mask=missing)
