"""Neighbouring shards whose rows are stored together, since sampling deep lists leaves a shard few rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cemt.checks import Checker, Critical
from cemt.corpus import Batch, Label
from cemt.labels import Aligner, Comparison, NistWeights, label, labelling, measure_named, needs_aligner
from cemt.levels import LEVELS, Level
from cemt.ops import Ragged
from cemt.store.dataset import Dataset
from cemt.store.entries import digest
from cemt.store.resource_plans import ResourceSet
from cemt.store.sharing import claim

_LABELLING_FILE = Path(labelling.__file__)


@dataclass(frozen=True, eq=False)
class ShardRange:
    """Consecutive shards of a data set, with the labels that the store holds for them."""

    data: Dataset
    shards: range
    sizes: np.ndarray  # how many hypotheses each list is cut to
    stored: np.ndarray  # a mask of the hypotheses whose features and tags are stored

    @cached_property
    def key(self) -> str:
        """Identifies all the hypotheses of the range."""
        return digest([self.data.shards[n].key for n in self.shards], self.sizes)

    @cached_property
    def stored_key(self) -> str:
        """Identifies the `stored` hypotheses."""
        return digest(self.key, np.packbits(self.stored))

    def batches(self) -> Iterator[tuple[slice, Batch, np.ndarray]]:
        """Yield for each shard its lists in the data set, its batch and its part of `stored`."""
        start, first_list = 0, self.data.lists_of(self.shards).start
        for n in self.shards:
            batch, lists = self.data.shards[n].batch(), self.data.slices[n]
            sizes = self.sizes[lists.start - first_list : lists.stop - first_list]
            batch = batch.filter(batch.lists.positions < batch.lists.spread(sizes))
            yield lists, batch, self.stored[start : start + len(batch.hypotheses)]
            start += len(batch.hypotheses)

    def rows(self, level: Level) -> Ragged:
        """Return for each hypothesis the indices of its rows among the stored features of a level."""
        if not level.has_tags:  # A score is of a whole hypothesis.
            return Ragged.numbering(self.stored)
        lengths = np.zeros(len(self.stored), np.int32)
        lengths[self.stored] = self._entry(
            digest(self.stored_key, "lengths", level.name, self.data.store.code_key(level)),
            (level.rows(batch).lengths[stored].astype(np.int32) for _, batch, stored in self.batches()),
        )
        return Ragged.numbering(lengths)

    def labelled(self, needed: Label) -> np.ndarray:
        """Return a mask of the hypotheses that have this kind of label."""
        lists = self.data.lists_of(self.shards)
        if (self.data.labelled[needed][lists] == self.data.sizes[lists]).all():
            return np.ones(len(self.stored), bool)
        parts = (batch.has(needed).view(np.int8) for _, batch, _ in self.batches())
        return self._entry(digest(self.key, needed), parts) > 0

    def scores(self, measure: str) -> np.ndarray:
        """Return a sentence measure's score of every hypothesis, stored or not."""
        data = self.data
        key = digest(
            self.key,
            self._measure_key(measure),
            measure == "nist" and data.key,
            data.label_of(measure),
            data.conventions,
        )
        return self._entry(key, (label(data.compare(batch), measure) for _, batch, _ in self.batches()))

    def tags(self, measure: str, resources: ResourceSet) -> np.ndarray:
        """Return a word measure's tag of each row of the stored hypotheses.

        A measure that aligns references with sources takes its dictionaries from `resources`.
        """
        comparisons = (
            self.data.compare(batch.filter(stored), lambda: Aligner.of(resources.make()))
            for _, batch, stored in self.batches()
        )
        aligner_key = needs_aligner(measure) and (resources.trained_key, self.data.store.code_key(Aligner))
        key = digest(self.stored_key, self._measure_key(measure), aligner_key)
        return self._entry(key, (label(comparison, measure) for comparison in comparisons))

    def critical(self, checker: Checker, hypotheses: np.ndarray) -> Critical:
        """Run the checks on these hypotheses, which are in order. That is quick, so nothing is stored."""
        start, parts = 0, []
        for _, batch, stored in self.batches():
            first, last = hypotheses.searchsorted([start, start + len(stored)])
            parts.append(checker.of_batch(batch, hypotheses[first:last] - start)[1])
            start += len(stored)
        return Critical.join(parts)

    def _measure_key(self, measure: str) -> str:
        """Hash a measure's code. `label` counts by its file, since through it every measure is reached."""
        code_key = self.data.store.code_key
        shared_code = code_key(Comparison, NistWeights, LEVELS, _LABELLING_FILE)
        return digest(measure, code_key(measure_named(measure).function), shared_code)

    def _entry(self, key: str, parts: Iterator[np.ndarray]) -> np.ndarray:
        """Return the array stored under a key. Only if it is absent are its `parts` computed and joined."""
        with claim(self.data.store, key, [key]):
            return self.data.store.entry(key, lambda: {"values": np.concatenate(list(parts))})["values"]
