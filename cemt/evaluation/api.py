"""Evaluation and recalibration from Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.corpus import Translations
from cemt.corpus.judgements import judged
from cemt.corpus.lists import is_list, is_number
from cemt.endings import format_of
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.labelled import LabelledData, redefined, unseen
from cemt.evaluation.new_data import evaluation_of
from cemt.evaluation.recalibration import recalibrated
from cemt.files.atomic import atomic_open
from cemt.files.paths import File
from cemt.saved import check_not_saved

References = Sequence[str | Sequence[str]]
Tags = Sequence[str | None]


def evaluate(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None = None,
    *,
    scores: Sequence[float | None] | None = None,
    tags: Tags | None = None,
    source_tags: Tags | None = None,
    measure: str | None = None,
    threshold: float | None = None,
    report: File | None = None,
) -> dict[str, Any]:
    """Measure the model on labelled translations, and return its figures as in a run's `metrics.json`.

    Each level's `notices` say what else a reader of its figures should know.

    Args:
        references: for each source, its reference or post-edit, or several references.
        scores: a rating of each source's first hypothesis, for a model of ratings.
        tags: for each source's first hypothesis, its words' tags, as in "OK BAD OK".
        source_tags: the same for the words of each source, where BAD means left out or mistranslated.
        measure, threshold: what makes a sentence correct, if not the model's definition: a sentence measure
            such as "hter" or "human", and the score from which it is.
        report: where to write the report's page.
    """
    if report:
        check_not_saved(report)
        format_of(report, "html")
    estimator = estimator.for_new_call()
    estimator.model = redefined(estimator.model, measure, threshold)
    with _labelled(estimator, sources, hypotheses, references, scores, tags, source_tags) as labelled:
        evaluation = evaluation_of(estimator, labelled, labelled.data.store.folder)
    if report:
        with atomic_open(report) as out:
            out.write(evaluation.page(Path(report).stem))
    return evaluation.metrics


def recalibrate(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None = None,
    *,
    scores: Sequence[float | None] | None = None,
    tags: Tags | None = None,
    source_tags: Tags | None = None,
    measure: str | None = None,
    threshold: float | None = None,
) -> Estimator:
    """Return a new estimator, whose probabilities and bound on precision are fitted to these sentences.

    The arguments are those of `evaluate`. Keep the result with its `save`.
    """
    estimator = estimator.for_new_call()
    estimator.model = redefined(estimator.model, measure, threshold)
    with _labelled(estimator, sources, hypotheses, references, scores, tags, source_tags) as labelled:
        return Estimator(recalibrated(estimator, labelled), estimator.device)


@contextmanager
def _labelled(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None,
    scores: Sequence[float | None] | None,
    tags: Tags | None,
    source_tags: Tags | None,
) -> Iterator[LabelledData]:
    """Check a caller's labels, attach them to each source's first hypothesis, and store the data."""
    if len(runs := estimator.lists(sources, hypotheses)) != 1:
        raise InputError("Give some labelled sentences, with the same fields in all their hypotheses.")
    lists = runs[0]
    for name, values, is_valid in (
        ("references", references, _is_reference),
        ("scores", scores, lambda score: score is None or is_number(score)),
        ("tags", tags, _is_tags),
        ("source_tags", source_tags, _is_tags),
    ):
        if values is None:
            continue
        if not (is_list(values) and len(values) == len(lists) and all(map(is_valid, values))):
            raise InputError(f"Give `{name}` as a list with an entry for each of the {len(lists)} sources.")
    # The index of each hypothesis' label. All but the first of a list point past the end, at a None.
    label_indices = np.full(len(lists.texts), len(lists))
    label_indices[lists.offsets[:-1]] = np.arange(len(lists))
    if references is not None:
        as_lists = [[entry] if isinstance(entry, str) else list(entry) for entry in references]
        lists.references = pa.array(as_lists, pa.list_(pa.string()))
    if scores is not None:
        lists.ratings = np.array([*scores, None], np.float64)[label_indices]
    if tags is not None:
        lists.tags = pa.array([*tags, None], pa.string()).take(label_indices)
    if source_tags is not None:
        lists.source_tags = pa.array([*source_tags, None], pa.string()).take(label_indices)
    with unseen(estimator, [judged(lists, estimator.model.tokenizer).top(estimator.model.top)]) as labelled:
        yield labelled


def _is_reference(entry: Any) -> bool:
    return isinstance(entry, str) or (is_list(entry) and all(isinstance(text, str) for text in entry))


def _is_tags(entry: Any) -> bool:
    return isinstance(entry, str | None)
