"""The best hypothesis of each list, or of several systems."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cemt.apps.recombination import combined
from cemt.apps.records import need_word_probabilities
from cemt.corpus import Batch, Hypothesis
from cemt.estimator import Estimator, Result, results_of


def best_of(batch: Batch, merits: np.ndarray) -> np.ndarray:
    """Each list's hypothesis of the highest merit; the first on a tie."""
    return np.lexsort((-merits, batch.lists.rows))[batch.list_offsets[:-1]]


def selected(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text."""
    merits = estimator.outputs(batch, estimator.model.choose(batch, whole=True), ranked=True)["merit"]
    return batch.texts.take(best_of(batch, merits))


def recombined(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text, with the likelier words of the others."""
    need_word_probabilities(estimator)
    records = estimator.records(batch, all=True, ranked=True)
    return combined(batch, records, best_of(batch, np.asarray(records["merit"])))


def recombine(
    estimator: Estimator, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
) -> list[str]:
    """For each source, a sentence made of the most confident words of its aligned hypotheses."""
    return [
        text
        for batch in estimator.batches(sources, hypotheses)
        for text in recombined(estimator, batch).to_pylist()
    ]


def select(
    estimator: Estimator, sources: Sequence[str] | None, hypotheses: Sequence[Sequence[str | Hypothesis]]
) -> list[Result]:
    """For each source, the result of the hypothesis that the model's ranker prefers. Its `rank` says which.

    The arguments are those of `Estimator.score`.
    """
    results = []
    for batch in estimator.batches(sources, hypotheses):
        records = estimator.records(batch, all=True, ranked=True)
        results += results_of(
            records.take(best_of(batch, np.asarray(records["merit"]))).drop_columns("merit")
        )
    return results
