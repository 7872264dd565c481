"""What a post-editor is shown: each first hypothesis, its source, and what the list offers for its words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cemt.apps.alternatives import alternatives
from cemt.apps.records import fields_of, thresholds_of, with_input
from cemt.corpus import Batch
from cemt.estimator import Estimator, Result, Word, results_of


@dataclass(frozen=True, slots=True)
class Alternative:
    """This `share` of the list has `text` in place of `highlight.text[start:end]`. It may be empty."""

    text: str
    start: int
    end: int
    share: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Highlight(Result):
    """A result, with its doubtful words and the list's alternatives, commonest first."""

    source: str | None
    doubtful: list[Word]
    alternatives: list[Alternative]

    def alternatives_to(self, word: Word) -> list[Alternative]:
        """Return the alternatives that would replace this word, alone or with its neighbours."""
        return [other for other in self.alternatives if other.start <= word.start < other.end]


def with_thresholds(estimator: Estimator, batch: Batch, threshold: float | None) -> pa.RecordBatch:
    """Return the records of first hypotheses, each with the `threshold` below which a word is doubtful.

    If none is given it is that of the record's head, so that the doubtful words are those that are not `ok`.
    """
    records = estimator.records(batch)
    if batch.compares_systems:
        estimator.notices.add(
            "Each source's first translation is shown, with the other systems' as alternatives."
        )
    if threshold is not None:
        return records.append_column("threshold", pa.array(np.full(len(records), float(threshold))))
    thresholds = np.nextafter(thresholds_of(estimator, records, "word"), np.inf)
    return records.append_column("threshold", pa.array(thresholds))


def annotated(estimator: Estimator, batch: Batch, threshold: float | None) -> pa.RecordBatch:
    """Return the records of `with_thresholds`, with the columns `source` and `alternatives` too."""
    records = with_input(with_thresholds(estimator, batch, threshold), batch)
    return records.append_column("alternatives", alternatives(batch, estimator.model.tokenizer))


def highlights_of(records: pa.RecordBatch) -> list[Highlight]:
    """Convert `annotated` records to objects."""
    columns = (records[name].to_pylist() for name in ("source", "threshold", "alternatives"))
    return [
        Highlight(
            **fields_of(result),
            source=source,
            doubtful=[
                word for word in result.words if word.p_correct is not None and word.p_correct < threshold
            ],
            alternatives=[Alternative(**alternative) for alternative in offered],
        )
        for result, source, threshold, offered in zip(results_of(records), *columns, strict=True)
    ]
