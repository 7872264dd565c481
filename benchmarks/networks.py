"""Training networks: one beside scikit-learn's, and a bank beside its members one at a time."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import corpora
import numpy as np
import torch
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from timing import row, timed

from cemt.features import GROUPS
from cemt.models.lightning import Classifier
from cemt.models.networks.bank import Bank, Member
from cemt.store.random_cache import RowFiles
from cemt.training.config.parsing import config_of
from cemt.training.data import prepare
from cemt.training.fit import fit_all
from cemt.training.level_choice import select_features
from cemt.training.lightning.data_module import RowsDataModule
from cemt.training.lightning.trainer import Fitter
from cemt.training.spec import ModelSpec
from cemt.training.task import Task

ROWS, INPUTS, HIDDEN, BATCH_SIZE, EPOCHS = 1 << 20, 91, 20, 4096, 3
HIDDEN_SIZES = 0, 5, 10, 20  # in the bank


def training(scratch: Path) -> None:
    """Time three epochs of Adam over a million rows. cemt also validates and checkpoints after each."""
    x = np.random.default_rng(0).standard_normal((ROWS, INPUTS), np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2] > 0
    train, val = (RowFiles(Path(mkdtemp(dir=scratch)), INPUTS) for _ in range(2))
    for part in np.split(np.c_[x, y], 8):
        train.append(part)
    val.append(part[:BATCH_SIZE])
    config = config_of([f"trainer.max_epochs={EPOCHS}"])

    def fit() -> tuple[Bank, list[int]]:
        """Train in a new folder, which has no checkpoint to resume from."""
        network = Bank(INPUTS, [Member(range(INPUTS), HIDDEN)])
        adam = partial(torch.optim.Adam, lr=0.02, fused=True)
        module = Classifier(network, [0], {"weight": 1e-4, "output": 1e-4}, adam)
        rows = RowsDataModule(train, val, BATCH_SIZE, config.trainer.cache_rows, config.seed)
        return network, Fitter(config, Path(mkdtemp(dir=scratch))).fit(module, rows, "mlp", 0.01, "Training")

    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    theirs, _ = timed(lambda: MLPClassifier([HIDDEN], batch_size=BATCH_SIZE, max_iter=EPOCHS).fit(x, y), 3)
    ours, (network, best_epochs) = timed(fit, 3)
    logits = network(torch.from_numpy(x[:BATCH_SIZE, None]), torch.ones(BATCH_SIZE, 1, dtype=torch.bool))
    assert best_epochs == [EPOCHS] and log_loss(y[:BATCH_SIZE], logits.detach().sigmoid().ravel()) < 0.3
    work = f"Training {INPUTS} → {HIDDEN} → 1, streamed from disk"
    row(work, "scikit-learn `MLPClassifier` in memory", theirs, ours)


def bank(scratch: Path) -> None:
    """Time sentence models for each feature group and hidden size, from stored features to calibration."""
    config = config_of([*corpora.settings(corpora.news()), f"cache_dir={scratch}", "model.pool_words=false"])
    data = prepare(config)
    task = Task.of(config, data.folds[-1], "sentence")
    groups = [select_features(config, data.inputs, "sentence", name) for name in GROUPS if name != "single"]
    specs = [
        ModelSpec(task, tuple(group.features), config.model, hidden)
        for group in groups
        for hidden in HIDDEN_SIZES
    ]

    def fit(members: list[ModelSpec]) -> list[float]:
        """Return the validation IROCs. A new folder has no checkpoint to resume from."""
        fitted = fit_all(members, Fitter(config, Path(mkdtemp(dir=scratch))))
        return [fitted[spec].val_iroc for spec in members]

    ours, together = timed(partial(fit, specs), 2)
    theirs, alone = timed(lambda: [fit([spec])[0] for spec in specs], 1)
    np.testing.assert_allclose(alone, together, atol=0.02)  # In a bank, a member may train for longer.
    row(f"A bank of {len(specs)} members", f"{len(specs)} fits in one process", theirs, ours)
