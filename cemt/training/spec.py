"""The specification of a model to fit, and the rows that it learns from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np

from cemt.features import Feature
from cemt.levels import LEVELS, WORD
from cemt.models.pooling import pool
from cemt.ops import Ragged
from cemt.store import Examples, Table
from cemt.store.examples import TOP
from cemt.training.config.model import ModelConfig
from cemt.training.heads import HeadInputs
from cemt.training.task import Task

SAMPLE_ROWS = 50_000  # the most that a split's sample in memory has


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
    model: ModelConfig
    hidden: int = 0  # an MLP's hidden units, which differ among the members of a bank
    words: WordModel | None = None
    head: HeadInputs | None = None  # None in the study, which takes the lists as they are

    @property
    def regression(self) -> bool:
        """Whether it predicts the score itself. Tags have no score, and always get a classifier."""
        return getattr(self.model, "regression", False) and not LEVELS[self.task.level].has_tags


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows of specs that share a fold, a level, a head and a word model, with all that any one needs."""

    specs: Sequence[ModelSpec]

    @property
    def task(self) -> Task:
        """The first spec's task, which gives the fold and the level."""
        return self.specs[0].task

    @cached_property
    def features(self) -> list[Feature]:
        """The features of all the specs, each once."""
        return list(dict.fromkeys(feature for spec in self.specs for feature in spec.features))

    @property
    def sample(self) -> str:
        """Which hypotheses of each list are trained and validated on: a level's sample, or the first alone.

        A translation that comes without a list is a system's best, so a head for those learns from firsts.
        """
        head, of_several_systems = self.specs[0].head, "systems" in self.task.fold.examples.inputs.present
        if head and not head.reads_lists and not of_several_systems:
            return TOP
        return WORD.name if self.specs[0].words else self.task.level

    @cached_property
    def examples(self) -> list[Examples]:
        """The lists as they are and, for a head that reads lists of any length, also cut short."""
        examples, head = self.task.fold.examples, self.specs[0].head
        uncut = replace(examples, inputs=head.inputs) if head else examples
        any_length = head and head.reads_lists and "systems" not in head.used
        return [uncut, uncut.shortened()] if any_length else [uncut]

    def tables(
        self, lists: np.ndarray, sample: str | None = None, examples: Examples | None = None
    ) -> Iterator[Table]:
        """Yield the labelled rows of a mask of lists, with the word model's pooled probabilities if any."""
        examples, words = examples or self.examples[0], self.specs[0].words
        measures = list(dict.fromkeys(spec.task.measure for spec in self.specs))
        tables_of = partial(examples.tables, lists=lists, sample=sample, label=self.task.label)
        tables = tables_of(self.task.level, self.features, measures)
        if words is None:
            yield from tables
            return
        for table, word_table in zip(tables, tables_of(WORD.name, words.features, []), strict=True):
            pooled = pool(Ragged.numbering(word_table.lengths), words.probabilities(word_table))
            yield replace(table, features=table.features | pooled)

    def _sampled(self, lists: np.ndarray) -> Iterator[Table]:
        return chain.from_iterable(self.tables(lists, self.sample, examples) for examples in self.examples)

    def train(self) -> Iterator[Table]:
        """Yield the training rows."""
        return self._sampled(self.task.fold.split.train)

    def train_once(self) -> Iterator[Table]:
        """Yield the training rows without the lists' short copies, so that each sentence counts once."""
        return self.tables(self.task.fold.split.train, self.sample)

    def val(self) -> Iterator[Table]:
        """Yield the validation rows."""
        return self._sampled(self.task.fold.split.val)

    def test(self) -> Iterator[Table]:
        """Yield the rows of all hypotheses of the test lists."""
        return self.tables(self.task.fold.split.test)

    @cached_property
    def train_sample(self) -> Table:
        """As many of the training rows as fit in memory."""
        return thinned(self.train())

    @cached_property
    def val_sample(self) -> Table:
        """As many of the validation rows as fit in memory."""
        return thinned(self.val())


def thinned(tables: Iterable[Table], limit: int = SAMPLE_ROWS) -> Table:
    """Return all the rows if they are within a limit, or else a seeded sample of whole hypotheses."""
    rng, share = np.random.default_rng(0), 1.0
    parts: list[tuple[Table, np.ndarray]] = []  # A row stays while its hypothesis' draw is below `share`.
    for table in tables:
        parts.append((table, rng.random(len(table.lengths)).repeat(table.lengths)))
        while sum(np.count_nonzero(draws < share) for _, draws in parts) > limit:
            share *= 0.7
        for index, (part, draws) in enumerate(parts):
            if not (stays := draws < share).all():
                parts[index] = part.take(stays), draws[stays]
    return Table.join([table for table, _ in parts])
