"""What a post-editor is shown: each first hypothesis, its source, and what the list offers for its words."""

from dataclasses import dataclass

import pyarrow as pa

from cemt.apps.alternatives import alternatives
from cemt.apps.records import fields_of, with_sources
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
        return [own for own in self.alternatives if own.start <= word.start < own.end]


def annotated(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """The records of the first hypotheses, with `source` and `alternatives`."""
    offered = alternatives(batch, estimator.model.tokenizer)
    return with_sources(estimator.records(batch), batch).append_column("alternatives", offered)


def highlights_of(records: pa.RecordBatch, threshold: float) -> list[Highlight]:
    results = results_of(records.drop_columns(["source", "alternatives"]))
    return [
        Highlight(
            **fields_of(result),
            source=source,
            doubtful=[word for word in result.words if (word.p_correct or 0) < threshold],
            alternatives=[Alternative(**own) for own in offered],
        )
        for result, source, offered in zip(
            results, records["source"].to_pylist(), records["alternatives"].to_pylist(), strict=True
        )
    ]
