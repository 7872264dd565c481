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
from cemt.evaluation.labelled import Labelled, unseen
from cemt.evaluation.new_data import evaluation_of
from cemt.evaluation.recalibration import recalibrated
from cemt.files.atomic import atomic_open
from cemt.files.paths import File
from cemt.saved import check_not_saved

References = Sequence[str | Sequence[str]]


def evaluate(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None = None,
    *,
    scores: Sequence[float | None] | None = None,
    tags: Sequence[str | None] | None = None,
    report: File | None = None,
) -> dict[str, Any]:
    """The model's figures on labelled translations, as in a run's `metrics.json`.

    Each level's `notices` say what else a reader of its figures should know.

    Args:
        references: for each source, its reference or post-edit, or several references.
        scores: a rating of each source's first hypothesis, for a model of ratings.
        tags: for each source's first hypothesis, its words' tags, as in "OK BAD OK".
        report: where to write the report's page.
    """
    if report:
        check_not_saved(report)
        format_of(report, "html")
    estimator = estimator.for_new_call()
    with _labelled(estimator, sources, hypotheses, references, scores, tags) as labelled:
        found = evaluation_of(estimator, labelled, labelled.data.store.folder)
    if report:
        with atomic_open(report) as out:
            out.write(found.page(Path(report).stem))
    return found.metrics


def recalibrate(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None = None,
    *,
    scores: Sequence[float | None] | None = None,
    tags: Sequence[str | None] | None = None,
) -> Estimator:
    """A new estimator, whose probabilities and bound on precision are fitted to these sentences.

    The arguments are those of `evaluate`. Keep the result with its `save`.
    """
    estimator = estimator.for_new_call()
    with _labelled(estimator, sources, hypotheses, references, scores, tags) as labelled:
        return Estimator(recalibrated(estimator, labelled), estimator.device)


@contextmanager
def _labelled(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    references: References | None,
    scores: Sequence[float | None] | None,
    tags: Sequence[str | None] | None,
) -> Iterator[Labelled]:
    if len(runs := estimator.lists(sources, hypotheses)) != 1:
        raise InputError("Give some labelled sentences, with the same fields in all their hypotheses.")
    lists = runs[0]
    for name, given, fits in (
        ("references", references, _is_reference),
        ("scores", scores, lambda own: own is None or is_number(own)),
        ("tags", tags, lambda own: isinstance(own, str | None)),
    ):
        if given is not None and not (is_list(given) and len(given) == len(lists) and all(map(fits, given))):
            raise InputError(f"Give `{name}` as a list with an entry for each of the {len(lists)} sources.")
    firsts = np.full(len(lists.texts), len(lists))  # the place of each hypothesis' label
    firsts[lists.offsets[:-1]] = np.arange(len(lists))
    if references is not None:
        each = [[own] if isinstance(own, str) else list(own) for own in references]
        lists.references = pa.array(each, pa.list_(pa.string()))
    if scores is not None:
        lists.ratings = np.array([*scores, None], np.float64)[firsts]
    if tags is not None:
        lists.tags = pa.array([*tags, None], pa.string()).take(firsts)
    with unseen(estimator, [judged(lists, estimator.model.tokenizer).top(estimator.model.top)]) as labelled:
        yield labelled


def _is_reference(given: Any) -> bool:
    return isinstance(given, str) or (is_list(given) and all(isinstance(own, str) for own in given))
