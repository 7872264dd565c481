"""Choosing the held-out translations that a run shows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus import Tokenizer
from cemt.corpus.judgements import Label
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
        text, reference = _texts(dataset, n)
        starts, ends = tokenizer.cut(pa.array([text])).spans()
        words = list(zip(starts.tokens.tolist(), ends.tokens.tolist(), own.get("word", []), strict=False))
        sentence = own["sentence"][0] if "sentence" in own else None
        samples.append(Sample(int(dataset.ids[n]), text, reference, sentence, words))
    return samples


def _estimates(table: pa.Table, n: int, metrics: Mapping[str, Any]) -> list[Estimate]:
    return [
        Estimate(row[metrics["output"]], are_probabilities(metrics), row["accepted"], bool(row["label"]))
        for row in table.filter(pc.equal(table["list"], n)).to_pylist()
    ]


def first_texts(dataset: Dataset, lists: np.ndarray) -> pa.Array:
    """The first hypothesis of each of these lists, which are in order."""
    parts = [pa.array([], pa.string())]
    for shard, own in zip(dataset.shards, dataset.slices, strict=True):
        if len(places := lists[(own.start <= lists) & (lists < own.stop)] - own.start):
            batch = shard.batch()
            parts.append(batch.texts.take(batch.list_offsets[places]))
    return pa.concat_arrays(parts)


def _texts(dataset: Dataset, n: int) -> tuple[str, str | None]:
    """The first hypothesis of a list, and its first reference."""
    shard, own = next(pair for pair in zip(dataset.shards, dataset.slices, strict=True) if n < pair[1].stop)
    batch, place = shard.batch(), n - own.start
    text = batch.texts[batch.list_offsets[place]].as_py()
    if (
        batch.reference_texts is None
        or batch.reference_offsets is None
        or not dataset.labelled[Label.REFERENCE][n]
    ):
        return text, None
    return text, batch.reference_texts[batch.reference_offsets[place]].as_py()
