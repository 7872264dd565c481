"""Choosing the held-out translations that a run shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks import Checker
from cemt.report.predictions import are_probabilities, confidence
from cemt.report.reasons import reasons
from cemt.report.samples import Estimate, Sample
from cemt.store import Dataset

_SAMPLES = 12


def choose_samples(
    dataset: Dataset, checker: Checker, tops: Mapping[str, pa.Table], metrics: Mapping[str, Any]
) -> list[Sample]:
    """Top hypotheses at even steps from the likeliest to the least likely."""
    leading = "sentence" if "sentence" in tops else "word"
    lists, rows = np.unique(tops[leading]["list"].to_numpy(), return_inverse=True)
    if not len(lists):
        return []
    means = np.bincount(rows, confidence(tops[leading], metrics[leading])) / np.bincount(rows)
    steps = ((np.arange(_SAMPLES) + 0.5) / _SAMPLES * len(lists)).astype(int)
    samples = []
    for n in lists[np.argsort(-means, kind="stable")][np.unique(steps)].tolist():
        own = {level: _estimates(table, n, metrics[level]) for level, table in tops.items()}
        [batch] = dataset.batches_of(np.array([n]))
        [text], [reference] = batch.first_texts.to_pylist(), batch.first_references
        [why] = reasons(checker.of_batch(batch, np.array([0]))[0].to_arrow()).to_pylist()
        starts, ends = checker.tokenizer.cut(batch.first_texts).spans()
        words = list(zip(starts.tokens.tolist(), ends.tokens.tolist(), own.get("word", []), strict=False))
        sentence = own["sentence"][0] if "sentence" in own else None
        samples.append(Sample(int(dataset.ids[n]), text, reference, sentence, words, why))
    return samples


def _estimates(table: pa.Table, n: int, metrics: Mapping[str, Any]) -> list[Estimate]:
    return [
        Estimate(row[metrics["output"]], are_probabilities(metrics), row["ok"], bool(row["label"]))
        for row in table.filter(pc.equal(table["list"], n)).to_pylist()
    ]
