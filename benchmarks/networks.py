"""Training networks: one beside scikit-learn's, and a bank beside its members one at a time."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import corpora
import numpy as np
from sklearn.neural_network import MLPClassifier
from timing import call, row, timed

from cemt.features import GROUPS
from cemt.models.bank import Member
from cemt.store.random_cache import Rows
from cemt.training import config
from cemt.training.config.parsing import config_of
from cemt.training.data import prepare
from cemt.training.fit import fit_all
from cemt.training.level_choice import choose
from cemt.training.spec import ModelSpec
from cemt.training.task import Task
from cemt.training.trainer import train_bank

NEWS_SETTINGS = corpora.settings(corpora.news())


def training(scratch: Path) -> None:
    """Three epochs of Adam over a million rows, in batches of 4,096. cemt also validates after each."""
    x = np.random.default_rng(0).standard_normal((1 << 20, 91), np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2] > 0
    train, val = Rows(scratch / "train", 92), Rows(scratch / "val", 92)
    for part in np.split(np.c_[x, y], 8):
        train.append(part)
    val.append(part[:4096])
    members, settings = (
        [Member(range(91), 91, 20, 1e-4, 0.5)],
        (config.Model(batch_size=4096), config.Trainer(max_epochs=3)),
    )
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    theirs, _ = timed(lambda: MLPClassifier([20], batch_size=4096, max_iter=3).fit(x, y), 3)
    ours, [best] = timed(lambda: train_bank(members, 91, train, val, *settings, seed=0), 3)
    assert best.epoch == 3 and best.loss < 0.3
    row("Training 91 → 20 → 1, streamed from disk", "scikit-learn `MLPClassifier` in memory", theirs, ours)


def bank(scratch: Path) -> None:
    """Sentence models on the news lists, from stored features to calibration: 8 groups at 4 hidden sizes."""
    settings = config_of([*NEWS_SETTINGS, f"cache_dir={scratch}", "model.pool_words=false"])
    data = prepare(settings)
    task = Task.of(settings, data.folds[-1], "sentence")
    groups = [
        tuple(choose(settings, data.inputs, "sentence", name).features) for name in GROUPS if name != "single"
    ]
    designs = [ModelSpec(task, own, "mlp", hidden) for own in groups for hidden in (0, 5, 10, 20)]

    def fit(own: list[ModelSpec]) -> dict:
        """In a new folder, which has no checkpoint."""
        return fit_all(settings, own, Path(mkdtemp(dir=scratch)))

    ours, together = timed(partial(fit, designs), 2)
    theirs, alone = timed(lambda: [fit([design])[design] for design in designs], 1)
    assert np.allclose(
        [own.val_iroc for own in alone], [together[own].val_iroc for own in designs], atol=0.01
    )
    row("A bank of 32 members", "32 fits in one process", theirs, ours)
    run = [
        "cemt",
        "train",
        *NEWS_SETTINGS,
        f"cache_dir={scratch}",
        "model.pool_words=false",
        "level=sentence",
    ]
    one, _ = timed(partial(call, *run, cwd=scratch), 1)
    row("That bank, plus one `cemt train`", "32 × one `cemt train`", 32 * one, ours + one)
