"""The best hypothesis of each list, or of several systems."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.recombination import combined
from cemt.apps.records import critical_kinds, predictor_of, require_word_probabilities, with_input
from cemt.checks import Checked, Critical
from cemt.corpus import Batch, Translations
from cemt.errors import InputError
from cemt.estimator import Estimator, Result, results_of
from cemt.models.notices import Results


def best_of(batch: Batch, merits: np.ndarray) -> np.ndarray:
    """Return the index of each list's hypothesis of the highest merit; the first on a tie."""
    return np.lexsort((-merits, batch.lists.rows))[batch.list_offsets[:-1]]


def require_ranking(estimator: Estimator) -> None:
    """Refuse a model that can rank hypotheses neither as sentences nor by their words."""
    if not (predictor_of(estimator, "sentence") or predictor_of(estimator, "word")):
        raise InputError(
            "This model judges source words alone, and cannot rank translations. Train one with level=all."
        )


def selected(estimator: Estimator, batch: Batch) -> pa.Array:
    """Return each list's best text. The others are checked only where that one has a critical finding."""
    heads = estimator.model.choose(batch, whole=True)
    merits = estimator.outputs(batch, heads, Critical.nothing_in(batch), ranked=True)["merit"]
    best = best_of(batch, merits)
    _, critical = estimator.checker.of_batch(batch, best)
    if len(lists := np.flatnonzero(critical.sentences)):
        rivals = batch.lists.token_indices(lists)
        _, critical = estimator.checker.of_batch(batch, rivals)
        merits[rivals] = critical.demoted(merits[rivals])
        best = best_of(batch, merits)
        estimator.notices.of_choices(critical.sentences[rivals.searchsorted(best[lists])])
    return batch.texts.take(best)


def selected_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """Return the record of each list's best hypothesis, with the columns that `with_input` adds."""
    records = estimator.records(batch, all=True, ranked=True)
    records = records.take(best_of(batch, np.asarray(records["merit"]))).drop_columns("merit")
    estimator.notices.of_choices(critical_kinds(records)[0])
    return with_input(records, batch)


def recombined_records(estimator: Estimator, batch: Batch) -> pa.RecordBatch:
    """Return each list's `id`, `key`, `source`, new `text` and `findings`.

    A new sentence belongs to no row of an input table, so there are no `cells`.
    """
    checked = _recombine_and_check(estimator, batch)
    identifiers = batch.identify(batch.list_offsets[:-1])
    columns = {name: identifiers[name] for name in ("id", "key") if name in identifiers}
    records = pa.record_batch(columns | {"text": checked.texts, "findings": checked.to_arrow()})
    return with_input(records, replace(batch, cells=None, places=None))


def recombined(estimator: Estimator, batch: Batch) -> pa.Array:
    """Return each list's best text, with the likelier words of the others put in."""
    return _recombine_and_check(estimator, batch).texts


def _recombine_and_check(estimator: Estimator, batch: Batch) -> Checked:
    """Return the new sentences with their findings. One with a critical finding gives way to its backbone."""
    records = estimator.records(batch, all=True, ranked=True)
    best = best_of(batch, np.asarray(records["merit"]))
    check = partial(estimator.checker.of_hypotheses, batch, best, batch.source_texts)
    checked = check(texts=combined(batch, records, best))
    if checked.is_critical.any():
        checked = check(texts=pc.if_else(checked.is_critical, batch.texts.take(best), checked.texts))
    estimator.notices.of_choices(checked.is_critical)
    return checked


def recombine(estimator: Estimator, sources: Sequence[str] | None, hypotheses: Translations) -> Results[str]:
    """Return, for each source, a sentence made of the most confident words of its aligned hypotheses."""
    require_word_probabilities(estimator)
    call = estimator.for_new_call()
    texts = [
        text for batch in call.batches(sources, hypotheses) for text in recombined(call, batch).to_pylist()
    ]
    return Results(texts, call.notices.finish())


def select(estimator: Estimator, sources: Sequence[str] | None, hypotheses: Translations) -> Results[Result]:
    """Return, for each source, the result of the hypothesis that the model prefers. Its `rank` says which.

    One with a critical finding is chosen only if all have one. The arguments are those of `Estimator.score`.
    """
    require_ranking(estimator)
    call = estimator.for_new_call()
    blocks = [selected_records(call, batch) for batch in call.batches(sources, hypotheses)]
    return Results((result for records in blocks for result in results_of(records)), call.notices.finish())
