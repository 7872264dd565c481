"""Choosing the held-out translations that a run shows as examples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks import Checker
from cemt.corpus import Tokenizer
from cemt.evaluation.predictions import confidence
from cemt.levels import LEVELS, SENTENCE, SOURCE_WORD, WORD
from cemt.report.findings import describe_findings
from cemt.report.notices import are_probabilities
from cemt.report.samples import Estimate, MarkedText, Sample
from cemt.store import Dataset

_SAMPLE_COUNT = 12


def choose_samples(
    dataset: Dataset, checker: Checker, top_rows: Mapping[str, pa.Table], metrics: Mapping[str, Any]
) -> list[Sample]:
    """Choose top hypotheses at even steps from the most confident to the least.

    `top_rows` has each level's predictions for top hypotheses. The first of its levels gives the order.
    """
    level = next(level for level in LEVELS if level in top_rows)
    lists, inverse = np.unique(top_rows[level]["list"].to_numpy(), return_inverse=True)
    if not len(lists):
        return []
    means = np.bincount(inverse, confidence(top_rows[level], metrics[level])) / np.bincount(inverse)
    steps = ((np.arange(_SAMPLE_COUNT) + 0.5) / _SAMPLE_COUNT * len(lists)).astype(int)
    chosen = lists[np.argsort(-means, kind="stable")][np.unique(steps)]
    return [_sample(dataset, checker, top_rows, metrics, index) for index in chosen.tolist()]


def _sample(
    dataset: Dataset,
    checker: Checker,
    top_rows: Mapping[str, pa.Table],
    metrics: Mapping[str, Any],
    list_index: int,
) -> Sample:
    estimates = {level: _estimates(rows, list_index, metrics[level]) for level, rows in top_rows.items()}
    [batch] = dataset.batches_of(np.array([list_index]))
    checked, _ = checker.of_batch(batch, np.array([0]))
    source = None
    if batch.source_texts is not None:
        source = _marked(batch.source_texts, estimates.get(SOURCE_WORD.name, []), checker.tokenizer)
    return Sample(
        id=int(dataset.ids[list_index]),
        translation=_marked(batch.first_texts, estimates.get(WORD.name, []), checker.tokenizer),
        source=source,
        reference=MarkedText(reference, []) if (reference := batch.first_references[0]) else None,
        sentence=next(iter(estimates.get(SENTENCE.name, [])), None),
        findings=describe_findings(checked.to_arrow())[0].as_py(),
    )


def _estimates(rows: pa.Table, list_index: int, metrics: Mapping[str, Any]) -> list[Estimate]:
    return [
        Estimate(row[metrics["output"]], are_probabilities(metrics), row["ok"], bool(row["label"]))
        for row in rows.filter(pc.equal(rows["list"], list_index)).to_pylist()
    ]


def _marked(texts: pa.Array, estimates: Sequence[Estimate], tokenizer: Tokenizer) -> MarkedText:
    """Pair the words of one text with their estimates. An unlabelled text has none."""
    starts, ends = tokenizer.cut(texts).spans()
    words = zip(starts.tokens.tolist(), ends.tokens.tolist(), estimates, strict=False)
    return MarkedText(texts[0].as_py(), list(words))
