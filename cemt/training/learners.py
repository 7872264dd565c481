"""How each kind of model learns from its rows. Designs of one kind share their passes over the data."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from cemt.features import Kind
from cemt.metrics.roc import iroc, tally
from cemt.models import Calibration, Network, Scaler
from cemt.models.bank import Member
from cemt.models.bayes import Coder
from cemt.models.calibration import platt
from cemt.models.naive_bayes import NaiveBayes
from cemt.models.pooling import POOLED
from cemt.models.priors import input_names
from cemt.models.scorers import Direct, Perceptron, Scorer
from cemt.store import Table
from cemt.store.random_cache import Rows
from cemt.training.config import Config
from cemt.training.cross_priors import CrossPriors
from cemt.training.folder import checkpoints, scratch
from cemt.training.spec import ModelSpec, TrainingData, varying
from cemt.training.task import Task
from cemt.training.trainer import count_rows, train_bank

# The L2 penalty is this over the number of training sources, which is the true sample size.
_PENALTY = {"sentence": 30.0, "word": 1.0}
_POOLED_PENALTY = 2.0  # times as much, where the word model's probabilities already say most
_CURVATURE = 5.0  # how much steeper squared error on a standardised score is than log loss


@dataclass(frozen=True, eq=False)
class Learned:
    scorer: Scorer
    start: Calibration | None  # what validation data then correct; None if the output is a score
    note: str = ""
    cross_fitted: Callable[[Table], np.ndarray] | None = None  # the scorer, for rows that it was trained on


Outcomes = list[Learned | None]  # for each spec; None if none of its features varies


def area(scores: np.ndarray, labels: np.ndarray) -> float:
    """IROC; 0.5 with one class."""
    return float(iroc(*tally(torch.tensor(scores), torch.tensor(labels))[1:]).nan_to_num(0.5))


@contextmanager
def _on_disk(folder: Path, width: int, matrices: Iterable[np.ndarray]) -> Iterator[Rows]:
    """From matrices of [columns, rows]."""
    with TemporaryDirectory(dir=scratch(folder)) as temporary:
        rows = Rows(Path(temporary), width)
        for matrix in matrices:
            rows.append(matrix.T)
        yield rows


def _pace(level: str, sources: int) -> float:
    """The share of the learning rate. The words of a few hundred sources are soon learnt by heart."""
    return 0.4 if level == "sentence" else float(np.clip(0.5 * (sources / 400) ** 0.25, 0.5, 1))


def _input_names(spec: ModelSpec) -> list[str]:
    names = [
        name
        for f in spec.features
        for name in ([f.name] if f.family.kind == Kind.NUMBER else input_names(f.name))
    ]
    return [*names, *(POOLED if spec.words else ())]


def learn_networks(config: Config, training_data: TrainingData, folder: Path, logs: Path | None) -> Outcomes:
    """Standardise the rows onto disk, and train all the specs on them as one bank."""
    first, regression = training_data.task, training_data.specs[0].kind == "mlp_regressor"
    priors = CrossPriors.count(first, training_data.features, training_data.train_once())
    offered = list(dict.fromkeys(name for spec in training_data.specs for name in _input_names(spec)))
    scaler = Scaler.fit(
        ([columns[name] for name in offered] for columns in map(priors.columns, training_data.train())),
        len(offered),
    )
    names = [name for name, varies in zip(offered, scaler.varying, strict=True) if varies]
    scaler, place = scaler.take(scaler.varying), {name: i for i, name in enumerate(names)}
    tasks = list(dict.fromkeys(spec.task for spec in training_data.specs))
    data = first.fold.examples.data
    sources = len(np.unique(data.source_ids[first.fold.split.train & (data.counts(first.measure) > 0)]))
    decay = config.model.regularisation * _PENALTY[first.level] / sources * (_CURVATURE if regression else 1)
    pooled = [place[name] for name in POOLED if name in place]
    decay *= _POOLED_PENALTY if pooled else 1
    members = {
        spec: Member(seen, len(names) + tasks.index(spec.task), spec.hidden, decay, spec.task.prior, pooled)
        for spec in training_data.specs
        if (seen := [place[name] for name in _input_names(spec) if name in place])
    }
    if not members:
        return [None] * len(training_data.specs)

    def matrices(tables: Iterable[Table], label: Callable[[Task, Table], np.ndarray]) -> Iterator[np.ndarray]:
        for table in tables:
            columns, labels = (
                priors.columns(table),
                [(Task.z_scores if regression else label)(t, table) for t in tasks],
            )
            yield np.vstack([scaler([columns[name] for name in names]), *labels], dtype=np.float32)

    with (
        _on_disk(folder, len(names) + len(tasks), matrices(training_data.train(), Task.smoothed)) as train,
        _on_disk(folder, train.width, matrices(training_data.val(), Task.labels)) as val,
    ):
        bests = train_bank(
            list(members.values()),
            len(names),
            train,
            val,
            replace(config.model, learning_rate=config.model.learning_rate * _pace(first.level, sources)),
            config.trainer,
            config.seed,
            regression=regression,
            tolerance=0.5 / first.val_size,
            logs=logs,
            checkpoints=checkpoints(folder),
            title=f"Training the {first.level} model" + "s" * (len(members) > 1),
        )
    learned = {}
    for (spec, member), best in zip(members.items(), bests, strict=True):
        own = [names[i] for i in member.features]
        perceptron = Perceptron(
            own,
            {name: prior for name, prior in priors.learned.items() if {*input_names(name)} & {*own}},
            scaler.take(np.array(member.features)),
            _rescaled(best.network, *spec.task.moments) if regression else best.network,
        )
        start = None if regression else Calibration()
        learned[spec] = Learned(perceptron, start, f"(epoch {best.epoch})", _cross_fitted(perceptron, priors))
    return [learned.get(spec) for spec in training_data.specs]


def _rescaled(network: Network, mean: float, deviation: float) -> Network:
    """From standardised scores to the measure's own scale. Rectified units scale with their weights."""
    bias = network.bias * deviation
    bias[0] += mean
    return Network(network.weight * deviation, bias, network.output)


def _cross_fitted(perceptron: Perceptron, priors: CrossPriors) -> Callable[[Table], np.ndarray]:
    bare = replace(perceptron, priors={})
    return lambda table: bare(priors.columns(table))


def learn_naive_bayes(
    config: Config, training_data: TrainingData, folder: Path, logs: Path | None
) -> Outcomes:
    """Features are counted each on its own, so one pass serves every spec."""
    task, some = training_data.task, training_data.some_train
    if not (features := varying(some.features, training_data.features)):
        return [None] * len(training_data.specs)
    values = {
        feature.name: np.empty(0, np.int64) for feature in features if feature.family.kind == Kind.IDENTITY
    }
    for table in training_data.train() if values else ():
        values = {name: np.union1d(own, table.features[name]) for name, own in values.items()}
    coders = {
        name: Coder(values[name])
        if name in values
        else Coder.quantiles(some.features[name], config.model.bins)
        for name in (feature.name for feature in features)
    }
    matrices = (
        np.stack([*(coder(table.features[name]) for name, coder in coders.items()), task.labels(table)])
        for table in training_data.train()
    )
    module = NaiveBayes(coders, config.model.discount)
    with _on_disk(folder, len(coders) + 1, matrices) as rows:
        count_rows(module, rows, config.trainer)
    whole = module.estimate()

    def learned(spec: ModelSpec) -> Learned | None:
        if not (names := [feature.name for feature in spec.features if feature.name in coders]):
            return None
        # Features that say the same thing make the odds far too sure, by more than calibration expects.
        bayes, rows = whole.only(names), training_data.some_val if task.level == "word" else some
        return Learned(bayes, platt(bayes(rows.features), task.labels(rows)))

    return list(map(learned, training_data.specs))


def learn_direct(config: Config, training_data: TrainingData, folder: Path, logs: Path | None) -> Outcomes:
    """Training data give each feature its sign, and validation data choose among a spec's features."""
    task, train, val = training_data.task, training_data.some_train, training_data.some_val
    names = [f.name for f in varying(train.features, training_data.features) if f.family.kind == Kind.NUMBER]
    signs = {name: 1.0 if area(train.features[name], task.labels(train)) >= 0.5 else -1.0 for name in names}
    areas = {name: area(sign * val.features[name], task.labels(val)) for name, sign in signs.items()}

    def learned(spec: ModelSpec) -> Learned | None:
        if not (offered := [feature.name for feature in spec.features if feature.name in areas]):
            return None
        name = max(offered, key=areas.__getitem__)
        # Folds may choose different features, whose scores are comparable only if standardised.
        values = train.features[name]
        mean, deviation = (float(values.mean()), float(values.std())) if len(offered) > 1 else (0.0, 1.0)
        return Learned(Direct([name], signs[name] / deviation, mean), None, f"({name})")

    return list(map(learned, training_data.specs))


LEARNERS = {
    "mlp": learn_networks,
    "mlp_regressor": learn_networks,
    "naive_bayes": learn_naive_bayes,
    "direct": learn_direct,
}
