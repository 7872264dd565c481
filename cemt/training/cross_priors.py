"""Priors of categorical features, cross-fitted so that no training row has seen its own label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cemt.corpus.splits import blocks
from cemt.features.registry import Columns
from cemt.models.priors import Prior, input_names, prior_inputs
from cemt.ops.hashing import distinct
from cemt.store import Table
from cemt.training.task import Task

_BLOCKS = 10


def _add_up(keys: np.ndarray, block: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The same entries, with one for each value in each block. `counts` is [2, entries]."""
    ids, first = distinct(distinct(keys)[0].astype(np.int64) * _BLOCKS + block)
    return keys[first], block[first], np.stack([np.bincount(ids, own, len(first)) for own in counts])


@dataclass(frozen=True, eq=False)
class CrossPriors:
    block_of: np.ndarray  # for each list; _BLOCKS if it is not trained on
    priors: dict[str, Prior]
    others: dict[str, np.ndarray]  # [seen or surplus, block left out, value]; the last value is unseen

    @classmethod
    def count(cls, task: Task, names: Sequence[str], tables: Iterable[Table]) -> "CrossPriors":
        train, block_of = task.fold.split.train, np.full(len(task.fold.split.train), _BLOCKS)
        block_of[train] = blocks(task.fold.examples.data.source_ids[train], _BLOCKS)
        parts: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in names}
        for table in tables if names else ():
            weights = 1 / np.bincount(table.lists, table.positions == 0)[table.lists]
            counts = np.stack([weights, weights * (task.labels(table) - task.prior)])
            for name in names:
                parts[name].append(_add_up(table.features[name], block_of[table.lists], counts))
        priors, others = {}, {}
        for name, own in parts.items():
            keys, block, counts = _add_up(*(np.concatenate(arrays, -1) for arrays in zip(*own, strict=True)))
            values, ids = np.unique(keys, return_inverse=True)
            by_block = np.zeros((2, _BLOCKS + 1, len(values) + 1), np.float32)
            by_block[:, block, ids] = counts
            others[name] = np.subtract(by_block.sum(1, keepdims=True), by_block, out=by_block)
            priors[name] = Prior(values, *by_block[:, _BLOCKS, :-1].copy())
        return cls(block_of, priors, others)

    def columns(self, table: Table) -> Columns:
        """The table's features, with each categorical one as its prior's inputs."""
        columns = dict(table.features)
        for name in self.priors.keys() & columns.keys():
            counts = self.others[name][:, self.block_of[table.lists], self.priors[name].find(columns[name])]
            columns.update(zip(input_names(name), prior_inputs(*counts), strict=True))
        return columns
