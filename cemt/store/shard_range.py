"""Neighbouring shards whose rows are stored together. A sample of deep lists leaves each shard few rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cemt.checks import Checker, Critical
from cemt.corpus import Batch, Label
from cemt.labels import label
from cemt.ops import Ragged
from cemt.store.dataset import Dataset
from cemt.store.entries import digest
from cemt.store.sharing import claim


@dataclass(frozen=True, eq=False)
class ShardRange:
    data: Dataset
    shards: range
    sizes: np.ndarray  # how many hypotheses each list is cut to
    kept: np.ndarray  # a mask of the hypotheses that have features and tags

    @cached_property
    def key(self) -> str:
        return digest([self.data.shards[n].key for n in self.shards], self.sizes)

    @cached_property
    def kept_key(self) -> str:
        return digest(self.key, np.packbits(self.kept))

    def batches(self) -> Iterator[tuple[slice, Batch, np.ndarray]]:
        """Each shard's lists in the data set, its batch and its part of `kept`."""
        start, first = 0, self.data.lists_of(self.shards).start
        for n in self.shards:
            batch, lists = self.data.shards[n].batch(), self.data.slices[n]
            sizes = self.sizes[lists.start - first : lists.stop - first]
            batch = batch.filter(batch.lists.positions < batch.lists.spread(sizes))
            yield lists, batch, self.kept[start : start + len(batch.hypotheses)]
            start += len(batch.hypotheses)

    def rows(self, level: str) -> Ragged:
        """Each hypothesis' places among the stored features."""
        if level == "sentence":
            return Ragged.numbering(self.kept)
        lengths = self._entry(
            digest(self.kept_key, "lengths"),
            (batch.hypotheses.lengths[kept].astype(np.int32) for _, batch, kept in self.batches()),
        )
        spread = np.zeros(len(self.kept), np.int32)
        spread[self.kept] = lengths
        return Ragged.numbering(spread)

    def labelled(self, needed: Label) -> np.ndarray:
        """A mask of the hypotheses that have this kind of label."""
        lists = self.data.lists_of(self.shards)
        if (self.data.labelled[needed][lists] == self.data.sizes[lists]).all():
            return np.ones(len(self.kept), bool)
        parts = (batch.has(needed).view(np.int8) for _, batch, _ in self.batches())
        return self._entry(digest(self.key, needed), parts) > 0

    def scores(self, measure: str) -> np.ndarray:
        """For every hypothesis, kept or not."""
        data = self.data
        key = digest(
            self.key, measure, measure == "nist" and data.key, data.label_of(measure), data.conventions
        )
        return self._entry(key, (label(data.compare(batch), measure) for _, batch, _ in self.batches()))

    def tags(self, measure: str) -> np.ndarray:
        """For each word of the kept hypotheses."""
        parts = (label(self.data.compare(batch.filter(kept)), measure) for _, batch, kept in self.batches())
        return self._entry(digest(self.kept_key, measure), parts)

    def critical(self, checker: Checker, hypotheses: np.ndarray) -> Critical:
        """What the checks find in these hypotheses, which are in order. It is quick, and is not stored."""
        start, parts = 0, []
        for _, batch, kept in self.batches():
            first, last = hypotheses.searchsorted([start, start + len(kept)])
            parts.append(checker.of_batch(batch, hypotheses[first:last] - start)[1])
            start += len(kept)
        return Critical.join(parts)

    def _entry(self, key: str, parts: Iterator[np.ndarray]) -> np.ndarray:
        with claim(self.data.store, key, [key]):
            return self.data.store.entry(key, lambda: {"values": np.concatenate(list(parts))})["values"]
