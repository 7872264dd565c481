"""The learner of `model=encoder`, whose network is trained already: it joins that to the system's scores.

The network is too sure of the sentences that it was trained on. So the few weights here are fitted on
validation data. Cross-validation chooses their penalty, which draws them towards the logit as it is.
"""

import numpy as np

from cemt.features import Kind
from cemt.features.network import LOGIT
from cemt.levels import LEVELS
from cemt.models import MLP, Calibration, Scaler
from cemt.models.calibration import sigmoid
from cemt.models.scorers import NetworkScorer
from cemt.neural.network import LOGITS_PER_DEVIATION
from cemt.store import Table
from cemt.training.learners import Learned
from cemt.training.lightning.trainer import Fitter
from cemt.training.ridge import ridge
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task

_LOGIT_SCALE = 10  # The scaler clips its inputs, and must leave the network's logit whole.
_BLOCKS = 5
_PENALTIES = 10, 30, 100, 300, 1000, 3000, 1e5  # on standardised inputs, where a sentence or a word weighs 1


def learn_over_network(data: TrainingData, fitter: Fitter) -> list[Learned | None]:
    """Return for each spec a linear scorer of the network's logit and of the spec's other features."""
    return [_learned(spec, data.val_sample) for spec in data.specs]


def _learned(spec: ModelSpec, val: Table) -> Learned:
    others = [feature.name for feature in spec.features if feature.family.kind == Kind.NUMBER]
    names = list(dict.fromkeys([LOGIT, *others]))
    scaler = Scaler.fit([[val.features[name] for name in names]], len(names))
    scaler.mean[0], scaler.deviation[0] = 0, _LOGIT_SCALE
    names, scaler = [names[index] for index in np.flatnonzero(scaler.varying)], scaler.take(scaler.varying)
    corrections = [(np.zeros(len(names)), 0.0)]
    if len(names) > 1 or spec.regression:
        corrections = _corrections(spec.task, val, scaler([val.features[name] for name in names]))
    scorer, *without_blocks = (
        NetworkScorer(names, {}, scaler, _network(spec, *correction)) for correction in corrections
    )
    return Learned(scorer, None if spec.regression else Calibration(), without_blocks=without_blocks)


def _network(spec: ModelSpec, change: np.ndarray, bias: float) -> MLP:
    """Return the linear model that adds a correction to the logit, which is its first input."""
    weights = np.eye(len(change))[0] * _LOGIT_SCALE + change
    if spec.regression:
        origin, step = spec.task.score_of_margin(0), spec.task.score_of_margin(1 / LOGITS_PER_DEVIATION)
        weights, bias = weights * (step - origin), origin + bias * (step - origin)
    return MLP(weights[None].astype(np.float32), np.array([bias], np.float32), np.zeros(0, np.float32))


def _corrections(task: Task, val: Table, inputs: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """Return the weights and the bias of a ridge regression of what the logit misses on standardised inputs.

    The first are fitted on all rows, and the others without each block in turn.
    For tags, that is one Newton step of a logistic regression from the logit.
    """
    logits = val.features[LOGIT].astype(np.float64)
    if LEVELS[task.level].has_tags:
        probabilities = sigmoid(logits).clip(0.02, 0.98)
        weights = probabilities * (1 - probabilities)
        residuals = (task.labels(val) - probabilities) / weights
    else:
        weights, residuals = np.ones(len(logits)), LOGITS_PER_DEVIATION * task.margins(val) - logits
    rows = np.column_stack([residuals, inputs.T])
    means = np.average(rows, axis=0, weights=weights)
    rows = (rows - means) * np.sqrt(weights)[:, None]
    scales = np.append(inputs[0].var() + 1e-6, np.ones(len(inputs) - 1))
    blocks = [rows[val.lists % _BLOCKS == block] for block in range(_BLOCKS)]
    change, others = ridge(
        [block.T @ block for block in blocks], [penalty * scales for penalty in _PENALTIES]
    )
    return [(fit, float(means[0] - fit @ means[1:])) for fit in (change, *others)]
