"""Every label of a batch."""

import pyarrow as pa

from cemt.labels.comparison import Comparison
from cemt.labels.sentence import SENTENCE_MEASURES
from cemt.labels.word import WORD_MEASURES


def label_records(comparison: Comparison) -> pa.RecordBatch:
    """A row for each hypothesis, with each sentence score and a list of tags for each word measure."""
    batch = comparison.batch
    scores = {name: measure.score(comparison) for name, measure in SENTENCE_MEASURES.items()}
    tags = {
        name: pa.LargeListArray.from_arrays(batch.hypotheses.offsets, measure.tag(comparison))
        for name, measure in WORD_MEASURES.items()
    }
    return pa.record_batch(batch.identify(batch.lists.tokens) | scores | tags)
