"""The rows of a data set: one for each hypothesis, or for each word."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.console import track
from cemt.features import Feature, Inputs
from cemt.features.registry import Columns
from cemt.ops import Ragged
from cemt.ops.launch import in_turn
from cemt.store.dataset import Dataset
from cemt.store.extraction import Extraction
from cemt.store.recipes import Plan
from cemt.store.shards import Shard


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of one shard."""

    lists: np.ndarray  # each row's list in the data set
    ranks: np.ndarray
    positions: np.ndarray  # of words; 0 for sentences
    features: Columns
    labels: Columns  # raw scores or tags, by measure
    lengths: np.ndarray  # how many rows each hypothesis has; empty once rows are taken or joined

    def take(self, rows: np.ndarray) -> "Table":
        return self._made([self], lambda arrays: arrays[0][rows])

    @classmethod
    def join(cls, tables: Sequence["Table"]) -> "Table":
        return cls._made(tables, np.concatenate)

    @classmethod
    def _made(cls, tables: Sequence["Table"], make: Callable[[list[np.ndarray]], np.ndarray]) -> "Table":
        return cls(
            make([table.lists for table in tables]),
            make([table.ranks for table in tables]),
            make([table.positions for table in tables]),
            {name: make([table.features[name] for table in tables]) for name in tables[0].features},
            {name: make([table.labels[name] for table in tables]) for name in tables[0].labels},
            np.empty(0, np.int64),
        )


@dataclass(frozen=True, eq=False)
class Examples:
    """Words are many, so the store has those of a sample of each list, unless the list is in `whole`."""

    data: Dataset
    inputs: Inputs
    plan: Plan
    whole: np.ndarray  # a mask of the lists
    sample: int = 0  # how many hypotheses are sampled beside the first
    seed: int = 0

    def tables(
        self,
        level: str,
        features: Sequence[Feature],
        measures: Sequence[str],
        lists: np.ndarray,
        *,
        sampled: bool = False,
    ) -> Iterator[Table]:
        """The rows of a mask of lists. Unless `sampled`, only whole lists have words."""
        phases = np.random.default_rng(self.seed).random(len(self.data))
        shards = [
            (shard, own)
            for shard, own in zip(self.data.shards, self.data.slices, strict=True)
            if lists[own].any()
        ]

        def table(part: tuple[Shard, slice]) -> Table:
            shard, own = part
            hypotheses, lengths = shard.layout()
            sample = _sample(hypotheses, self.sample, phases[own])
            kept, wanted = sample | hypotheses.spread(self.whole[own]), hypotheses.spread(lists[own])
            wanted &= sample | (not sampled)
            if level == "word":
                all_rows, stored = Ragged.numbering(lengths), Ragged.numbering(lengths * kept)
            else:
                all_rows = stored = Ragged.numbering(np.ones_like(lengths))
            chosen = np.flatnonzero(wanted)
            rows, places = all_rows.take(chosen), stored.places(chosen)
            columns = Extraction(shard, self.inputs, self.plan.part(own), kept, self.data.device).columns(
                features
            )
            return Table(
                rows.spread(own.start + hypotheses.rows[chosen]),
                rows.spread(hypotheses.positions[chosen]),
                rows.positions,
                {
                    name: values if len(values) == len(places) else values.take(places)
                    for name, values in columns.items()
                },
                {measure: self.data.labels(shard, measure).take(rows.tokens) for measure in measures},
                rows.lengths,
            )

        return track(f"Gathering {level} rows", in_turn(table, shards), len(shards))


def _sample(lists: Ragged, count: int, phases: np.ndarray) -> np.ndarray:
    """The first hypothesis of each list and `count` others, evenly spaced from a random start."""
    rank, others = lists.positions, lists.spread(np.maximum(lists.lengths - 1, 1))
    start = (lists.spread(phases) * others).astype(np.int64)
    return (rank == 0) | ((rank * count + start) % others < count)
