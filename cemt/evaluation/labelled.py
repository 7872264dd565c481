"""New translations, judged by a saved model's own definitions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cemt.corpus import Batch
from cemt.corpus.judgements import Label
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.features.context import present
from cemt.labels import SENTENCE_MEASURES, WORD_MEASURES, NistWeights, Threshold
from cemt.models import Model
from cemt.models.notices import log
from cemt.store import Dataset, spool

_OPTIONS = {Label.RATING: "--scores", Label.TAGS: "--tags"}


@dataclass(frozen=True, eq=False)
class Truth:
    """A level's rows for some hypotheses."""

    hypotheses: np.ndarray  # each row's, in the batch
    known: np.ndarray  # a mask of the rows that have a label
    labels: np.ndarray
    targets: np.ndarray | None = None  # a sentence's raw score


@dataclass(frozen=True, eq=False)
class Labelled:
    model: Model
    data: Dataset

    def measure(self, level: str) -> str:
        return self.model.correctness[level]["measure"]

    def _label(self, level: str) -> Label:
        return self.data.label_of(self.measure(level))

    def unlabelled(self, level: str) -> int:
        return self.data.unlabelled(self._label(level))

    @cached_property
    def levels(self) -> list[str]:
        """The model's levels that these data can judge."""
        own = sorted(self.model.correctness)
        if levels := [level for level in own if self.data.labelled[self._label(level)].any()]:
            return levels
        needs = [(SENTENCE_MEASURES | WORD_MEASURES)[self.measure(level)].needs for level in own]
        options = dict.fromkeys(_OPTIONS.get(need, "--references") for need in needs)
        definitions = " ".join(self.model.correctness[level]["definition"] for level in own)
        raise InputError(
            f"The input has no labels for this model. {definitions} Give {' or '.join(options)}."
        )

    def batches(self) -> Iterator[tuple[int, Batch]]:
        """Each with the place of its first list in the data set."""
        return (
            (lists.start, shard.batch())
            for lists, shard in zip(self.data.slices, self.data.shards, strict=True)
        )

    @cached_property
    def _nist_weights(self) -> NistWeights:
        return self.data.nist_weights.plus(present(self.model.nist_weights), self.data.references)

    def truth(self, level: str, batch: Batch) -> Truth:
        """Of all the batch's hypotheses."""
        comparison = replace(self.data.compare(batch), nist_weights=lambda: self._nist_weights)
        known, measure = (present(batch.labelled) & int(self._label(level))) > 0, self.measure(level)
        if level == "word":
            tags = WORD_MEASURES[measure].tag(comparison).astype(np.int8)
            return Truth(batch.hypotheses.rows, batch.hypotheses.spread(known), tags)
        scores = SENTENCE_MEASURES[measure].score(comparison)
        threshold = Threshold(measure, self.model.correctness[level]["threshold"])
        return Truth(batch.lists.tokens, known, threshold.correct(scores).astype(np.int8), scores)


@contextmanager
def unseen(estimator: Estimator, batches: Iterable[Batch]) -> Iterator[Labelled]:
    """The batches on disk, without the sources that the model was trained on: it knows their references."""
    seen = 0

    def others() -> Iterator[Batch]:
        nonlocal seen
        for batch in batches:
            kept = np.flatnonzero(~estimator.model.has_seen(batch))
            seen += len(batch) - len(kept)
            yield from [batch.take(kept)] if len(kept) else []

    with spool(others()) as shards:
        if not shards:
            why = "The model was trained on all these sources" if seen else "The input is empty"
            raise InputError(f"{why}. Give new translations, with their labels.")
        if seen:
            log.warning(f"{seen:,} sentences are left out, because the model was trained on their sources.")
        yield Labelled(estimator.model, Dataset(shards, estimator.device))
