"""The best hypothesis of each list, or of several systems."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.recombination import combined
from cemt.apps.records import critical_kinds, need_word_probabilities, with_input
from cemt.checks import Checked, Critical
from cemt.corpus import Batch, Translations
from cemt.estimator import Estimator, Result, results_of
from cemt.models.notices import Results


def best_of(batch: Batch, merits: np.ndarray) -> np.ndarray:
    """Each list's hypothesis of the highest merit; the first on a tie."""
    return np.lexsort((-merits, batch.lists.rows))[batch.list_offsets[:-1]]


def selected(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text. The others are checked only where the model's choice has a critical finding."""
    unchecked = Critical.nothing(batch.hypotheses.lengths)
    merits = estimator.outputs(batch, estimator.model.choose(batch, whole=True), unchecked, ranked=True)[
        "merit"
    ]
    best = best_of(batch, merits)
    if len(lists := np.flatnonzero(estimator.checker.of_batch(batch, best)[1].sentences)):
        _, critical = estimator.checker.of_batch(batch, rivals := batch.lists.places(lists))
        merits[rivals] = critical.demoted(merits[rivals])
        best = best_of(batch, merits)
        estimator.notices.of_choices(critical.sentences[rivals.searchsorted(best[lists])])
    return batch.texts.take(best)


def selected_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """The record of each list's best hypothesis, `with_input`."""
    records = estimator.records(batch, all=True, ranked=True)
    records = records.take(best_of(batch, np.asarray(records["merit"]))).drop_columns("merit")
    estimator.notices.of_choices(critical_kinds(records)[0])
    return with_input(records, batch)


def recombined_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """Each list's `id`, `key`, `source`, new `text` and `findings`. It is no row of the input."""
    checked = _recombined(estimator, batch)
    found = batch.identify(batch.list_offsets[:-1]) | {"text": checked.texts, "findings": checked.to_arrow()}
    records = pa.record_batch(
        {name: found[name] for name in ("id", "key", "text", "findings") if name in found}
    )
    return with_input(records, replace(batch, cells=None))


def recombined(estimator: Estimator, batch: Batch) -> pa.Array:
    """Each list's best text, with the likelier words of the others."""
    return _recombined(estimator, batch).texts


def _recombined(estimator: Estimator, batch: Batch) -> Checked:
    """Where the new sentence would have a critical finding, the selected hypothesis stays as it is."""
    checked = partial(estimator.checker.of_texts, batch.source_texts)
    need_word_probabilities(estimator)
    records = estimator.records(batch, all=True, ranked=True)
    best = best_of(batch, np.asarray(records["merit"]))
    new = checked(combined(batch, records, best))
    if new.is_critical.any():
        new = checked(pc.if_else(new.is_critical, batch.texts.take(best), new.texts))
    estimator.notices.of_choices(new.is_critical)
    return new


def recombine(estimator: Estimator, sources: Sequence[str] | None, hypotheses: Translations) -> Results[str]:
    """For each source, a sentence made of the most confident words of its aligned hypotheses."""
    call = estimator.for_new_call()
    texts = [
        text for batch in call.batches(sources, hypotheses) for text in recombined(call, batch).to_pylist()
    ]
    return Results(texts, call.notices.finish())


def select(estimator: Estimator, sources: Sequence[str] | None, hypotheses: Translations) -> Results[Result]:
    """For each source, the result of the hypothesis that the model's ranker prefers. Its `rank` says which.

    One with a critical finding is chosen only if all have one. The arguments are those of `Estimator.score`.
    """
    call = estimator.for_new_call()
    found = [selected_records(call, batch) for batch in call.batches(sources, hypotheses)]
    return Results((result for records in found for result in results_of(records)), call.notices.finish())
