"""The best hypothesis of each list, or of several systems."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt.apps.recombination import combined
from cemt.apps.records import need_word_probabilities, with_input
from cemt.corpus import Batch, Hypothesis
from cemt.estimator import Estimator, Result, results_of
from cemt.models.notices import Results


def best_of(batch: Batch, merits: np.ndarray) -> np.ndarray:
    """Each list's hypothesis of the highest merit; the first on a tie."""
    return np.lexsort((-merits, batch.lists.rows))[batch.list_offsets[:-1]]


def selected(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text."""
    merits = estimator.outputs(batch, estimator.model.choose(batch, whole=True), ranked=True)["merit"]
    return batch.texts.take(best_of(batch, merits))


def selected_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """The record of each list's best hypothesis, `with_input`."""
    records = estimator.records(batch, all=True, ranked=True)
    return with_input(records.take(best_of(batch, np.asarray(records["merit"]))).drop_columns("merit"), batch)


def recombined_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """Each list's `id`, `key`, `source` and new `text`, which is no hypothesis and no row of the input."""
    found = batch.identify(batch.list_offsets[:-1]) | {"text": recombined(estimator, batch)}
    records = pa.record_batch({name: found[name] for name in ("id", "key", "text") if name in found})
    return with_input(records, replace(batch, cells=None))


def recombined(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text, with the likelier words of the others."""
    need_word_probabilities(estimator)
    records = estimator.records(batch, all=True, ranked=True)
    return combined(batch, records, best_of(batch, np.asarray(records["merit"])))


def recombine(
    estimator: Estimator, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
) -> Results[str]:
    """For each source, a sentence made of the most confident words of its aligned hypotheses."""
    call = estimator.for_new_call()
    texts = [
        text for batch in call.batches(sources, hypotheses) for text in recombined(call, batch).to_pylist()
    ]
    return Results(texts, call.notices.finish())


def select(
    estimator: Estimator, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
) -> Results[Result]:
    """For each source, the result of the hypothesis that the model's ranker prefers. Its `rank` says which.

    The arguments are those of `Estimator.score`.
    """
    call = estimator.for_new_call()
    found = [selected_records(call, batch) for batch in call.batches(sources, hypotheses)]
    return Results((result for records in found for result in results_of(records)), call.notices.finish())
