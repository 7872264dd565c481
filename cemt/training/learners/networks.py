"""The learner of networks: MLPs, many at once as a bank, or any other `torch.nn.Module`."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import torch
from torch import Tensor, nn

from cemt.errors import InputError
from cemt.features import Kind
from cemt.interrupt import remove
from cemt.levels import LEVELS
from cemt.models import MLP, Calibration, Scaler
from cemt.models.calibration import logit
from cemt.models.lightning import Classifier, NetworkModule, Regressor
from cemt.models.networks.bank import Bank, Member
from cemt.models.pooling import POOLED
from cemt.models.priors import input_names
from cemt.models.scorers import NetworkScorer
from cemt.models.torch_network import TorchNetwork, build_network
from cemt.store import Table
from cemt.store.entries import digest
from cemt.store.random_cache import RowFiles
from cemt.training.config.model import MLPConfig
from cemt.training.cross_priors import CrossPriors
from cemt.training.folder import scratch
from cemt.training.learners import Learned
from cemt.training.lightning.data_module import RowsDataModule
from cemt.training.lightning.devices import from_first_rank, rank
from cemt.training.lightning.optimizers import optimizer_and_scheduler
from cemt.training.lightning.targets import import_target
from cemt.training.lightning.trainer import Fitter
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task

# The L2 penalty is one of these over the number of training sources, which is the true sample size.
_SENTENCE_PENALTY, _TAG_PENALTY = 30.0, 1.0
_REGRESSION_FACTOR = 5.0  # Squared error on a standardised score is this much steeper than log loss.
_POOLING_FACTOR = 2.0  # The word model's probabilities already say most, so the other inputs count for less.
_POOLED_SHARE = 0.05  # the share of the penalty that an MLP's weights on those probabilities bear
_BATCH_SIZES = 64, 8192  # the least and the greatest that is chosen by default


def learn_networks(data: TrainingData, fitter: Fitter) -> list[Learned | None]:
    """Write the standardised rows to disk, and train on them the one network or the bank of MLPs."""
    inputs = _Inputs.fit(data)
    specs = [spec for spec in data.specs if inputs.columns_of(spec)]
    if not specs:
        return [None] * len(data.specs)
    settings, level = specs[0].model, LEVELS[data.task.level]
    assert isinstance(settings, MLPConfig)
    network_keys = settings.network_at(level.name)
    tasks = list(dict.fromkeys(spec.task for spec in specs))
    torch.manual_seed(fitter.config.seed)
    network = (
        _custom_network(network_keys, inputs) if network_keys else _bank(specs, inputs, fitter.config.seed)
    )
    module = _module(network, specs, tasks, inputs, settings, fitter)

    regression, in_sentences = specs[0].regression, bool(network_keys) and level.has_tags
    write = partial(_on_disk, fitter.folder, inputs, in_sentences)
    with (
        write(
            data.train(), [task.z_scores if regression else task.smoothed_labels for task in tasks]
        ) as train,
        write(data.val(), [task.z_scores if regression else task.labels for task in tasks]) as val,
    ):
        batch_size = settings.batch_size or int(
            np.clip(train.rows // settings.batches_per_epoch, *_BATCH_SIZES)
        )
        rows = RowsDataModule(train, val, batch_size, fitter.config.trainer.cache_rows, fitter.config.seed)
        key = digest(train.checksums, val.checksums, settings, _identity(module))
        title = f"Training the {level.noun} model" + "s" * (len(specs) > 1)
        epochs = fitter.fit(module, rows, key, 0.5 / data.task.val_size, title)

    learned = {}
    for output, spec in enumerate(specs):
        mean, deviation = spec.task.moments if regression else (0.0, 1.0)
        trained: MLP | TorchNetwork
        if network_keys:
            trained = TorchNetwork(network, *_class_and_arguments(network_keys), deviation, mean)
        else:
            assert isinstance(network, Bank)
            weights = (tensor.detach().float().cpu().numpy().copy() for tensor in network.weights_of(output))
            trained = MLP(*weights).rescaled(deviation, mean)
        scorer = inputs.scorer(spec, trained)
        calibration = None if regression else Calibration()
        learned[spec] = Learned(scorer, calibration, f"(epoch {epochs[output]})", inputs.cross_fitted(scorer))
    return [learned.get(spec) for spec in data.specs]


def _input_names(spec: ModelSpec) -> list[str]:
    """Return a spec's inputs. A feature that is no number enters as two, which come from its prior."""
    names = [
        name
        for feature in spec.features
        for name in ([feature.name] if feature.family.kind == Kind.NUMBER else input_names(feature.name))
    ]
    return [*names, *(POOLED if spec.words else ())]


@dataclass(frozen=True, eq=False)
class _Inputs:
    """The inputs that vary in the training data, of all the specs together."""

    names: list[str]
    scaler: Scaler
    priors: CrossPriors

    @classmethod
    def fit(cls, data: TrainingData) -> "_Inputs":
        priors = CrossPriors.count(data.task, data.features, data.train_once())
        names = list(dict.fromkeys(name for spec in data.specs for name in _input_names(spec)))
        parts = ([columns[name] for name in names] for columns in map(priors.columns, data.train()))
        scaler = Scaler.fit(parts, len(names))
        return cls(
            [names[index] for index in np.flatnonzero(scaler.varying)], scaler.take(scaler.varying), priors
        )

    def __call__(self, table: Table) -> np.ndarray:
        """Return a table's standardised inputs, as [inputs, rows]."""
        columns = self.priors.columns(table)
        return self.scaler([columns[name] for name in self.names])

    def columns_of(self, spec: ModelSpec) -> list[int]:
        """Return the indices of the inputs that a spec reads."""
        return [self.names.index(name) for name in _input_names(spec) if name in self.names]

    def scorer(self, spec: ModelSpec, network: MLP | TorchNetwork) -> NetworkScorer:
        """Return the scorer of new rows, for a spec's trained network."""
        columns = self.columns_of(spec)
        names = [self.names[column] for column in columns]
        priors = {
            name: prior for name, prior in self.priors.learned.items() if {*input_names(name)} & {*names}
        }
        return NetworkScorer(names, priors, self.scaler.take(np.array(columns)), network)

    def cross_fitted(self, scorer: NetworkScorer) -> Callable[[Table], np.ndarray]:
        """Return the scorer of training rows, whose priors have not seen their labels."""
        without_priors = replace(scorer, priors={})
        return lambda table: without_priors(self.priors.columns(table), table.positions)


def _bank(specs: Sequence[ModelSpec], inputs: _Inputs, seed: int) -> Bank:
    members = [
        Member(inputs.columns_of(spec), spec.hidden, 0.0 if spec.regression else logit(spec.task.prior))
        for spec in specs
    ]
    return Bank(len(inputs.names), members, seed)


def _class_and_arguments(keys: dict) -> tuple[str, dict]:
    return keys["_target_"], {key: value for key, value in keys.items() if key != "_target_"}


def _custom_network(keys: dict, inputs: _Inputs) -> nn.Module:
    """Build the configured network as loading will, and try it on two short sentences."""
    import_target("model.network", keys)
    class_name, arguments = _class_and_arguments(keys)
    network = build_network(class_name, len(inputs.names), arguments)
    with torch.no_grad():
        logits = network.eval()(torch.zeros(2, 1, len(inputs.names)), torch.ones(2, 1, dtype=torch.bool))
    if not isinstance(logits, Tensor) or logits.shape != (2, 1):
        shape = list(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        raise InputError(
            f"{class_name} must return logits of [sentences, length]. "
            f"For 2 sentences of length 1 it gave {shape}."
        )
    if not all(isinstance(value, Tensor) for value in network.state_dict().values()):
        raise InputError(
            f"The state of {class_name} must be tensors alone, as a saved model holds no others."
        )
    return network.train()


def _module(
    network: nn.Module,
    specs: Sequence[ModelSpec],
    tasks: list[Task],
    inputs: _Inputs,
    settings: MLPConfig,
    fitter: Fitter,
) -> NetworkModule:
    """Wrap a network for training, with its L2 penalty, its optimiser and its scheduler."""
    task, regression = specs[0].task, specs[0].regression
    pooled = np.isin(inputs.names, list(POOLED))
    penalty = settings.regularisation * (_TAG_PENALTY if LEVELS[task.level].has_tags else _SENTENCE_PENALTY)
    penalty *= (
        (_REGRESSION_FACTOR if regression else 1) * (_POOLING_FACTOR if pooled.any() else 1) / task.sources
    )
    penalties: dict[str, Tensor | float]
    if isinstance(network, Bank):
        shares = torch.from_numpy(np.where(pooled, _POOLED_SHARE, 1).astype(np.float32))
        penalties = {"weight": penalty * shares, "output": penalty}
    else:
        penalties = {name: penalty for name, weights in network.named_parameters() if weights.ndim > 1}
    fused = "gradient_clip_val" not in fitter.config.trainer.other_keys
    return (Regressor if regression else Classifier)(
        network,
        [tasks.index(spec.task) for spec in specs],
        penalties,
        *optimizer_and_scheduler(settings, settings.learning_rate, fused=fused),
    )


def _identity(module: NetworkModule) -> str:
    """Return a hash of what an untrained module is: its code, and what a bank's members read and predict."""
    sources = []
    for code in type(module.network), NetworkModule:
        with suppress(OSError, TypeError):  # A class from a notebook has no file.
            sources.append(Path(inspect.getfile(code)).read_bytes())
    return digest(sources, getattr(module.network, "members", None), module.target_columns)


@contextmanager
def _on_disk(
    run_folder: Path,
    inputs: _Inputs,
    in_sentences: bool,
    tables: Iterable[Table],
    targets: Sequence[Callable[[Table], np.ndarray]],
) -> Iterator[RowFiles]:
    """Keep the tables' inputs and targets on disk for the block. Rank 0 writes them for all ranks."""

    def write() -> RowFiles:
        rows = RowFiles(Path(mkdtemp(dir=scratch(run_folder))), len(inputs.names))
        for table in tables:
            matrix = np.vstack([inputs(table), *(target(table) for target in targets)], dtype=np.float32)
            rows.append(matrix.T, table.lengths if in_sentences else None)
        return rows

    rows = from_first_rank(write)
    yield rows
    if rank() == 0:
        remove(rows.folder)
