"""The models to fit, and the rows that they learn from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from cemt.features import Feature
from cemt.features.registry import Columns
from cemt.models.pooling import pool
from cemt.ops import Ragged
from cemt.store import Examples, Table
from cemt.store.examples import TOP
from cemt.training.heads import HeadInputs
from cemt.training.task import Task

_IN_MEMORY = 50_000  # rows, at most, of a split's thinned copy


@dataclass(frozen=True, eq=False)
class WordModel:
    """A word model whose probabilities are pooled into a sentence model's inputs."""

    features: Sequence[Feature]
    probabilities: Callable[[Table], np.ndarray]  # for training rows, with no prior that has seen them


@dataclass(frozen=True)
class ModelSpec:
    """One model to fit."""

    task: Task
    features: tuple[Feature, ...]
    kind: str = "mlp"  # as the config's `model`
    hidden: int = 0
    words: WordModel | None = None
    view: HeadInputs | None = None  # that of a saved head; the study takes the lists as they are


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows of specs that share a fold, level, view and word model, with all that any one needs."""

    specs: Sequence[ModelSpec]

    @property
    def task(self) -> Task:
        return self.specs[0].task

    @cached_property
    def features(self) -> list[Feature]:
        return list(dict.fromkeys(feature for spec in self.specs for feature in spec.features))

    @property
    def sample(self) -> str:
        """Which hypotheses of each list are trained and validated on. One that comes alone is a first one."""
        view, in_order_of_merit = (
            self.specs[0].view,
            "systems" not in self.task.fold.examples.inputs.present,
        )
        if view and not view.reads_lists and in_order_of_merit:
            return TOP
        return "word" if self.specs[0].words else self.task.level

    @cached_property
    def examples(self) -> list[Examples]:
        """The lists as they are and, for a head that reads lists of any length, cut short."""
        examples, view = self.task.fold.examples, self.specs[0].view
        whole = replace(examples, inputs=view.inputs) if view else examples
        any_length = view and view.reads_lists and "systems" not in view.used
        return [whole, whole.shortened()] if any_length else [whole]

    def tables(
        self, lists: np.ndarray, sample: str | None = None, examples: Examples | None = None
    ) -> Iterator[Table]:
        examples, words = examples or self.examples[0], self.specs[0].words
        measures = list(dict.fromkeys(spec.task.measure for spec in self.specs))
        rows = partial(examples.tables, lists=lists, sample=sample, label=self.task.label)
        tables = rows(self.task.level, self.features, measures)
        if words is None:
            yield from tables
            return
        word_tables = rows("word", words.features, [])
        for table, own in zip(tables, word_tables, strict=True):
            pooled = pool(Ragged.numbering(own.lengths), words.probabilities(own))
            yield replace(table, features=table.features | pooled)

    def _sampled(self, lists: np.ndarray) -> Iterator[Table]:
        return chain.from_iterable(self.tables(lists, self.sample, own) for own in self.examples)

    def train(self) -> Iterator[Table]:
        return self._sampled(self.task.fold.split.train)

    def train_once(self) -> Iterator[Table]:
        """Without the lists' short copies, for counts in which each sentence should stand once."""
        return self.tables(self.task.fold.split.train, self.sample)

    def val(self) -> Iterator[Table]:
        return self._sampled(self.task.fold.split.val)

    def test(self) -> Iterator[Table]:
        return self.tables(self.task.fold.split.test)

    @cached_property
    def some_train(self) -> Table:
        return _thinned(self.train())

    @cached_property
    def some_val(self) -> Table:
        return _thinned(self.val())


def _thinned(tables: Iterable[Table]) -> Table:
    """A seeded sample of the rows that fits in memory; all of them if they do."""
    rng, share, parts = np.random.default_rng(0), 1.0, []
    for table in tables:
        draws = rng.random(len(table.ranks))
        parts.append((table, draws))
        while sum(np.count_nonzero(own < share) for _, own in parts) > _IN_MEMORY:
            share *= 0.7
        parts = [
            (t, own) if (own < share).all() else (t.take(own < share), own[own < share]) for t, own in parts
        ]
    return Table.join([table for table, _ in parts])


def varying(columns: Columns, features: Iterable[Feature]) -> list[Feature]:
    """Those that have one value a row, and not always the same."""
    return [f for f in features if not f.family.wide and (values := columns[f.name]).min() < values.max()]
