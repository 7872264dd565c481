"""The rows of a data set, with their features and labels: one for each hypothesis, word or source word."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cemt.checks import Checker, Critical
from cemt.console import track
from cemt.corpus import Label
from cemt.features import Columns, Feature, Inputs
from cemt.levels import LEVELS, WORD
from cemt.ops import Ragged
from cemt.ops.runs import runs_of_size
from cemt.store.dataset import Dataset
from cemt.store.extraction import Extraction
from cemt.store.resource_plans import ResourcePlan
from cemt.store.shard_range import ShardRange
from cemt.store.sharing import shared

TOP = "top"  # the sample that has each list's first hypothesis alone
_RANGE_ROWS = 150_000  # hypotheses and stored words together, beyond those of one shard


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one level in one range of shards."""

    lists: np.ndarray  # each row's list in the data set
    ranks: np.ndarray
    positions: np.ndarray  # each row's position among its hypothesis' rows
    features: Columns
    labels: Columns  # raw scores or tags, by measure
    lengths: np.ndarray  # how many rows each hypothesis has; empty once rows are taken or joined
    critical: Critical | None = None  # of the rows' hypotheses, if asked for; None once rows are taken

    def take(self, rows: np.ndarray) -> "Table":
        """Return only these rows."""
        return self._combine([self], lambda arrays: arrays[0][rows])

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        """Concatenate tables."""
        return cls._combine(tables, np.concatenate)

    @classmethod
    def _combine(
        cls, tables: Sequence["Table"], combine: Callable[[list[np.ndarray]], np.ndarray]
    ) -> "Table":
        return cls(
            combine([table.lists for table in tables]),
            combine([table.ranks for table in tables]),
            combine([table.positions for table in tables]),
            {name: combine([table.features[name] for table in tables]) for name in tables[0].features},
            {name: combine([table.labels[name] for table in tables]) for name in tables[0].labels},
            np.empty(0, np.int64),
        )


@dataclass(frozen=True, eq=False)
class Examples:
    """A data set with the inputs and resources from which its features are computed.

    The store has the features of a sample of each list, unless the list is in `whole`. Each level has its
    sample. The hypotheses in the words' sample have sentence features too.
    """

    data: Dataset
    inputs: Inputs
    plan: ResourcePlan
    whole: np.ndarray  # a mask of the lists that are stored with all their hypotheses, as test lists are
    # By `Level.sample`, how many hypotheses of each list are drawn beside the first
    samples: Mapping[str, int] = field(default_factory=lambda: {level.sample: 0 for level in LEVELS.values()})
    seed: int = 0
    cuts: np.ndarray | None = None  # how many hypotheses of each list there are, if not all

    def shortened(self) -> "Examples":
        """Return the same lists cut short, evenly on a log scale from one hypothesis to half of them."""
        draws = np.random.default_rng([self.seed, 1]).random(len(self.data))
        cuts = np.maximum((self.data.sizes / 2 + 1) ** draws, 1).astype(np.int64)
        samples = {name: count // 3 for name, count in self.samples.items()}
        return replace(self, whole=np.zeros_like(self.whole), samples=samples, cuts=cuts)

    @property
    def sizes(self) -> np.ndarray:
        """How many hypotheses each list has."""
        return self.data.sizes if self.cuts is None else self.cuts

    @cached_property
    def shard_ranges(self) -> list[range]:
        """Ranges of shards, with about as many rows each whatever the depth of the lists."""
        data = self.data
        shares = np.where(self.whole, 1, np.minimum(1 + self.samples[WORD.sample], self.sizes) / data.sizes)
        rows = np.add.reduceat(self.sizes + data.words * shares, [lists.start for lists in data.slices])
        return [range(shards.start, shards.stop) for shards in runs_of_size(rows, _RANGE_ROWS)]

    def tables(
        self,
        level: str,
        features: Sequence[Feature],
        measures: Sequence[str],
        lists: np.ndarray,
        *,
        sample: str | None = None,
        label: Label | None = None,
        checker: Checker | None = None,
    ) -> Iterator[Table]:
        """Yield a level's rows for a mask of lists, as one table for each range of shards.

        Scores can be asked of any list. Features and tags exist only for the hypotheses that are stored.

        Args:
            sample: takes only the hypotheses in the sample of this level, or the `TOP` ones.
            label: takes only the hypotheses that have this kind of label, and a source that is not blank.
            checker: adds the critical findings to each table.
        """
        lists = lists & ~self.data.sourceless if label else lists
        phases = np.random.default_rng(self.seed).random(len(self.data))
        has_tags = LEVELS[level].has_tags

        def table(shards: range) -> Table:
            in_range = self.data.lists_of(shards)
            hypotheses = Ragged.numbering(self.sizes[in_range])

            def sampled(name: str) -> np.ndarray:
                count = 0 if name == TOP else self.samples[LEVELS[name].sample]
                return sample_of(hypotheses, count, phases[in_range])

            stored = sampled(level) | sampled(WORD.name) | hypotheses.spread(self.whole[in_range])
            shard_range = ShardRange(self.data, shards, self.sizes[in_range], stored)
            wanted = hypotheses.spread(lists[in_range]) & (sampled(sample) if sample else True)
            chosen = np.flatnonzero(wanted & (shard_range.labelled(label) if label else True))
            rows = (
                shard_range.rows(LEVELS[level]).take(chosen)
                if features or has_tags
                else _one_row_each(chosen)
            )
            columns = Extraction(shard_range, self.inputs, self.plan).columns(features)

            def labels(measure: str) -> np.ndarray:
                if has_tags:
                    return shard_range.tags(measure, self.plan.resource_sets[0]).take(rows.tokens)
                return shard_range.scores(measure)[chosen]

            return Table(
                rows.spread(in_range.start + hypotheses.rows[chosen]),
                rows.spread(hypotheses.positions[chosen]),
                rows.positions,
                {
                    name: values if len(values) == len(rows.tokens) else values.take(rows.tokens, 0)
                    for name, values in columns.items()
                },
                {measure: labels(measure) for measure in measures},
                rows.lengths,
                shard_range.critical(checker, chosen) if checker else None,
            )

        useful = lists & (self.data.labelled[label] > 0) if label else lists
        ranges = [shards for shards in self.shard_ranges if useful[self.data.lists_of(shards)].any()]
        return track(f"Gathering {LEVELS[level].noun} rows", shared(table, ranges), len(ranges))


def _one_row_each(hypotheses: np.ndarray) -> Ragged:
    return Ragged(hypotheses, np.arange(len(hypotheses) + 1))


def sample_of(lists: Ragged, count: int, phases: np.ndarray) -> np.ndarray:
    """Return a mask of each list's first hypothesis and `count` others, evenly spaced from a random start."""
    rank, others = lists.positions, lists.spread(np.maximum(lists.lengths - 1, 1))
    start = (lists.spread(phases) * others).astype(np.int64)
    return (rank == 0) | ((rank * count + start) % others < count)
