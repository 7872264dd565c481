"""Priors of categorical features, cross-fitted so that no training row has seen its own label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.features.registry import Columns, Feature, Kind
from cemt.models.priors import Prior, input_names, prior_inputs
from cemt.models.projection import Projection
from cemt.ops.hashing import distinct
from cemt.store import Table
from cemt.store.dataset import CROSS_FIT_BLOCKS
from cemt.training.cross_projections import CrossProjection, Products
from cemt.training.task import Task


def _entries(values: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each identity in the `wanted` rows of a column or of a matrix of bags, and its row."""
    if values.ndim == 1:
        return values[wanted], np.flatnonzero(wanted)
    present = (values != 0) & wanted[:, None]
    return values[present].astype(np.int64), np.nonzero(present)[0]


def _add_up(keys: np.ndarray, block: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Merge the entries that have the same value and block, adding their `counts`, which are [2, entries]."""
    ids, first = distinct(distinct(keys)[0].astype(np.int64) * CROSS_FIT_BLOCKS + block)
    return keys[first], block[first], np.stack([np.bincount(ids, weights, len(first)) for weights in counts])


@dataclass(frozen=True, eq=False)
class CrossPriors:
    """The training sources are cut into blocks, and each block's rows get the counts of the other blocks."""

    block_of: np.ndarray  # for each list; CROSS_FIT_BLOCKS if it is not trained on
    priors: dict[str, Prior]
    others: dict[str, np.ndarray]  # [seen or surplus, block left out, value]; the last value is unseen
    projections: dict[str, CrossProjection]

    @classmethod
    def count(cls, task: Task, features: Sequence[Feature], tables: Iterable[Table]) -> "CrossPriors":
        """Count the labels of each value of the features that are no numbers, in one pass over the tables."""
        data, train = task.fold.examples.data, task.fold.split.train
        block_of, is_counted = data.cross_fit_blocks(train), data.counted(train)
        counted = [feature.name for feature in features if feature.family.kind in (Kind.IDENTITY, Kind.BAG)]
        parts: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in counted}
        products = {feature.name: Products() for feature in features if feature.family.kind == Kind.VECTOR}
        for table in tables if parts or products else ():
            weights = 1 / np.bincount(table.lists, table.positions == 0)[table.lists]
            merits, block = task.merits(table), block_of[table.lists]
            counts = np.stack([weights, weights * merits])
            for name, entries in parts.items():
                keys, rows = _entries(table.features[name], is_counted[table.lists])
                entries.append(_add_up(keys, block[rows], counts[:, rows]))
            for name, sums in products.items() if len(block) else ():
                sums.add(table.features[name], merits, weights, block)
        priors, others = {}, {}
        for name, entries in parts.items():
            keys, block, counts = _add_up(
                *(np.concatenate(arrays, -1) for arrays in zip(*entries, strict=True))
            )
            values, ids = np.unique(keys, return_inverse=True)
            by_block = np.zeros((2, CROSS_FIT_BLOCKS + 1, len(values) + 1), np.float32)
            by_block[:, block, ids] = counts
            others[name] = np.subtract(by_block.sum(1, keepdims=True), by_block, out=by_block)
            priors[name] = Prior(values, *by_block[:, CROSS_FIT_BLOCKS, :-1].copy())
        return cls(block_of, priors, others, {name: sums.solve() for name, sums in products.items()})

    @property
    def learned(self) -> dict[str, Prior | Projection]:
        """The priors and projections from all the training rows, for scoring new ones."""
        return {**self.priors, **{name: projection.of_all for name, projection in self.projections.items()}}

    def columns(self, table: Table) -> Columns:
        """Return the table's features, with two numeric inputs for each feature that is no number."""
        columns, block = dict(table.features), self.block_of[table.lists]
        for name in self.priors.keys() & columns.keys():
            indices = self.priors[name].indices(columns[name])
            counts = self.others[name][:, block if indices.ndim == 1 else block[:, None], indices]
            columns.update(zip(input_names(name), prior_inputs(columns[name], *counts), strict=True))
        for name in self.projections.keys() & columns.keys():
            inputs = self.projections[name](columns[name], block, block < CROSS_FIT_BLOCKS)
            columns.update(zip(input_names(name), inputs, strict=True))
        return columns
