"""Fitting one level of one fold, and predicting its test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from cemt.errors import InputError
from cemt.features import Feature
from cemt.metrics import best_threshold
from cemt.models import Calibration, Predictor, Scaler
from cemt.models.bank import Member
from cemt.store.random_cache import Rows
from cemt.training.config import Config
from cemt.training.folder import scratch
from cemt.training.task import Task
from cemt.training.trainer import train_bank

# The L2 penalty is this over the number of training sources, which is the true sample size.
_PENALTY = {"sentence": 30.0, "word": 0.5}


@dataclass(frozen=True, eq=False)
class Fitted:
    task: Task
    predictor: Predictor
    accept_above: float  # the probability with the fewest errors on validation data
    rate: float  # the share of correct rows in training
    epoch: int
    constant: list[str]  # the features left out because they never vary

    @property
    def correctness(self) -> dict[str, Any]:
        threshold = {"threshold": self.task.threshold.value} if self.task.threshold else {}
        return {
            "measure": self.task.measure,
            **threshold,
            "rate": self.rate,
            "definition": self.task.definition,
        }

    def predict(self) -> Iterator[pa.RecordBatch]:
        """The test rows. `list` and `accepted` are for the metrics."""
        task, predictor = self.task, self.predictor
        for table in task.tables(predictor.features, task.fold.split.test, sampled=False):
            p_correct = predictor(predictor.standardise(table.features))
            columns = {
                "id": task.fold.examples.data.ids[table.lists].astype(np.int32),
                "rank": table.ranks.astype(np.int32),
            }
            if task.level == "word":
                columns |= {"position": table.positions.astype(np.int32), "label": task.labels(table)}
            else:
                columns |= {"label": task.labels(table), "target": table.labels[task.measure]}
            yield pa.record_batch(
                columns
                | {"p_correct": p_correct, "list": table.lists, "accepted": p_correct > self.accept_above}
            )


def fit(config: Config, task: Task, offered: Sequence[Feature], folder: Path) -> Fitted:
    """Standardise the rows onto disk, train on them, and calibrate on the validation rows."""
    split, name = task.fold.split, "/".join(filter(None, [task.fold.name, task.level]))
    rate, _ = task.count(split.train)
    _, val_size = task.count(split.val)
    _check(task, rate, val_size)
    scaler = Scaler.fit(
        (list(table.features.values()) for table in task.tables(offered, split.train)), len(offered)
    )
    features = [feature for feature, varies in zip(offered, scaler.varying, strict=True) if varies]
    if not features:
        raise InputError(
            f"No chosen {task.level} feature varies in the training data. Choose other features."
        )
    scaler = scaler.take(scaler.varying)

    with TemporaryDirectory(dir=scratch(folder)) as temporary:
        train, val = (Rows(Path(temporary, own), len(features) + 1) for own in ("train", "val"))
        for rows, lists, label in (train, split.train, task.training_labels), (val, split.val, task.labels):
            for table in task.tables(features, lists):
                rows.append(
                    np.vstack([scaler(list(table.features.values())), label(table)], dtype=np.float32).T
                )
        sources = len(np.unique(task.fold.examples.data.source_ids[split.train]))
        decay = config.model.regularisation * _PENALTY[task.level] / sources
        member = Member(range(len(features)), len(features), config.model.hidden, decay, rate)
        logs, title = folder / "tensorboard" / name, f"Training the {task.level} model"
        [best] = train_bank(
            [member],
            len(features),
            train,
            val,
            config.model,
            config.trainer,
            config.seed,
            tolerance=0.5 / val_size,
            logs=logs,
            title=title,
        )
        logits = np.concatenate([best.network(rows[:, :-1].T.copy()) for rows in val.read()])
        labels = np.concatenate([rows[:, -1] for rows in val.read()])

    calibration = Calibration.fit(logits, labels, val_size, rate)
    accept_above = best_threshold(torch.from_numpy(calibration(logits)), torch.from_numpy(labels))
    constant = [feature.name for feature in offered if feature not in features]
    return Fitted(
        task, Predictor(features, scaler, best.network, calibration), accept_above, rate, best.epoch, constant
    )


def _check(task: Task, rate: float, val_size: int) -> None:
    if not val_size:
        raise InputError(
            "The validation hypotheses have no words. Give more data, or train with level=sentence."
        )
    if not 0 < rate < 1:
        remedy = (
            "set another correctness.sentence.rate or .threshold"
            if task.threshold
            else "choose another correctness/word"
        )
        raise InputError(
            f"{'Every' if rate else 'No'} training {task.level} is correct, "
            f"so there is nothing to learn. {task.definition} "
            f"Check that the references belong to these hypotheses, or {remedy}."
        )
