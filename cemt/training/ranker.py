"""The ranker: a linear model of how much better a hypothesis is than the others of its list.

Most of what tells good sentences from bad, such as a hard source, is the same throughout a list. So inputs
and target are measured from their list's mean.
"""

from dataclasses import replace

import numpy as np

from cemt.features import Kind
from cemt.labels import SENTENCE_MEASURES
from cemt.models import MLP, Predictor, Scaler
from cemt.models.pooling import POOLED
from cemt.models.scorers import NetworkScorer
from cemt.ops import Ragged
from cemt.store import Table
from cemt.training.ridge import ridge
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task

_BLOCKS = 5
_PENALTIES = 3, 10, 30, 100, 300, 1000  # on inputs standardised within lists, where a list weighs 1
_RANKED_BY = {"werg": "word_bleu", "nist": "word_bleu"}  # Picking by the paper's two gives worse output.


def ranking_task(task: Task) -> Task:
    """Return the task whose scores the ranker learns, given that of the sentence model."""
    return replace(task, measure=_RANKED_BY.get(task.measure, task.measure))


def fit_ranker(spec: ModelSpec) -> Predictor | None:
    """Fit the ranker on a sentence model's lists. Return None if the scores vary within no list."""
    task = ranking_task(spec.task)
    features = tuple(feature for feature in spec.features if feature.family.kind == Kind.NUMBER)
    names = [feature.name for feature in features] + list(POOLED if spec.words else ())
    if not names:
        return None
    training_data = TrainingData([replace(spec, task=task, features=features)])
    scaler = Scaler.fit([[training_data.val_sample.features[name] for name in names]], len(names))
    names, scaler = [names[n] for n in np.flatnonzero(scaler.varying)], scaler.take(scaler.varying)
    sums, lists = np.zeros((_BLOCKS, 1 + len(names), 1 + len(names))), 0.0
    for table in training_data.tables(task.fold.split.train | task.fold.split.val, training_data.sample):
        if len(table.ranks):
            products, weight = _products(task, table, scaler([table.features[name] for name in names]))
            sums += products
            lists += weight
    variances = np.diag(sums.sum(0)) / lists
    if variances[0] < 1e-9 or not len(used := np.flatnonzero(variances[1:] > 1e-8)):
        return None
    columns = np.append(0, 1 + used)
    weights, _ = ridge(
        list(sums[:, columns[:, None], columns]), [penalty * variances[1 + used] for penalty in _PENALTIES]
    )
    names = [names[n] for n in used]
    network = MLP(weights[None].astype(np.float32), np.zeros(1, np.float32), np.zeros(0, np.float32))
    return Predictor(
        [feature for feature in features if feature.name in names],
        NetworkScorer(names, {}, scaler.take(used), network),
        None,
    )


def _products(task: Task, table: Table, inputs: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the sums of products of target and inputs for each block of sources, and the lists' weight.

    A list weighs by its hypotheses' length, as it does in a corpus' score.
    """
    data, sign = task.fold.examples.data, -1 if SENTENCE_MEASURES[task.measure].lower_is_better else 1
    lists = Ragged.numbering(np.unique(table.lists, return_counts=True)[1])
    rows = np.column_stack([sign * table.labels[task.measure], inputs.T]).astype(np.float64)
    rows -= (np.add.reduceat(rows, lists.offsets[:-1]) / lists.lengths[:, None])[lists.rows]
    lengths = 1 + data.words / data.sizes
    learned_from = task.fold.split.train | task.fold.split.val
    weights = lengths[table.lists] / lengths[learned_from].mean() / lists.spread(lists.lengths)
    rows *= np.sqrt(weights)[:, None]
    block = data.source_ids[table.lists] % _BLOCKS
    return np.stack([rows[block == n].T @ rows[block == n] for n in range(_BLOCKS)]), float(weights.sum())
