"""Choosing the held-out translations that a run shows."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus import Batch, Label, Tokenizer
from cemt.features.context import present
from cemt.report.predictions import are_probabilities, confidence
from cemt.report.samples import Estimate, Sample
from cemt.store import Dataset

_SAMPLES = 12


def choose_samples(
    dataset: Dataset, tokenizer: Tokenizer, tops: Mapping[str, pa.Table], metrics: Mapping[str, Any]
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
        [text], reference = first_texts(dataset, np.array([n])).to_pylist(), _first_reference(dataset, n)
        starts, ends = tokenizer.cut(pa.array([text])).spans()
        words = list(zip(starts.tokens.tolist(), ends.tokens.tolist(), own.get("word", []), strict=False))
        sentence = own["sentence"][0] if "sentence" in own else None
        samples.append(Sample(int(dataset.ids[n]), text, reference, sentence, words))
    return samples


def _estimates(table: pa.Table, n: int, metrics: Mapping[str, Any]) -> list[Estimate]:
    return [
        Estimate(row[metrics["output"]], are_probabilities(metrics), row["ok"], bool(row["label"]))
        for row in table.filter(pc.equal(table["list"], n)).to_pylist()
    ]


def _in_shards(dataset: Dataset, lists: np.ndarray) -> Iterator[tuple[Batch, np.ndarray]]:
    """Each batch that has some of these lists, and their places in it."""
    for shard, own in zip(dataset.shards, dataset.slices, strict=True):
        if len(places := lists[(own.start <= lists) & (lists < own.stop)] - own.start):
            yield shard.batch(), places


def first_texts(dataset: Dataset, lists: np.ndarray) -> pa.Array:
    """The first hypothesis of each of these lists, which are in order."""
    parts = [batch.texts.take(batch.list_offsets[places]) for batch, places in _in_shards(dataset, lists)]
    return pa.concat_arrays([pa.array([], pa.string()), *parts])


def _first_reference(dataset: Dataset, n: int) -> str | None:
    if not dataset.labelled[Label.REFERENCE][n]:
        return None
    [(batch, [place])] = _in_shards(dataset, np.array([n]))
    return present(batch.reference_texts)[present(batch.reference_offsets)[place]].as_py()
