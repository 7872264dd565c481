"""One run: fit each fold and level, test, and write the folder."""

import time
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from cemt.console import say
from cemt.errors import InputError
from cemt.models import Model
from cemt.resources import Resources
from cemt.training.config import Config
from cemt.training.data import prepare
from cemt.training.fit import Fitted, fit
from cemt.training.results import conclude
from cemt.training.task import Task


def run(config: Config, folder: Path) -> dict[str, Any]:
    """Train and test, write the results into `folder`, and return the metrics."""
    if config.trainer.accelerator == "gpu" and not torch.cuda.is_available():
        raise InputError(
            "trainer.accelerator is gpu, but torch finds no CUDA GPU. "
            "Check `nvidia-smi`, or use trainer=default."
        )
    data = prepare(config)
    say(f"{len(data.dataset):,} source sentences; the results go to {folder}")
    final: dict[str, Fitted] = {}
    tested: dict[str, list[pa.RecordBatch]] = {level: [] for level in data.selections}
    for fold in data.folds:
        for level, selection in data.selections.items():
            start = time.perf_counter()
            final[level] = fitted = fit(config, Task.of(config, fold, level), selection.features, folder)
            tested[level] += fitted.predict()
            say(
                f"{fold.name or 'model'}, {level}s: {len(fitted.predictor.features)} features, "
                f"{fold.split.train.sum():,} training sentences, "
                f"kept epoch {fitted.epoch}, {time.perf_counter() - start:.1f} s",
                style="dim",
            )

    predictors = {level: fitted.predictor for level, fitted in final.items()}
    needed = any(
        "resources" in feature.family.needs for own in predictors.values() for feature in own.features
    )
    resources = data.folds[-1].examples.plan.recipes[0].make() if needed else Resources()
    correctness = {level: fitted.correctness for level, fitted in final.items()}
    model = Model(config.data.tokenizer, config.data.top, correctness, data.inputs, predictors, resources)
    by_nist = any(fitted.task.measure == "nist" for fitted in final.values())
    model.save(folder / "model", data.dataset.nist_weights if by_nist else None)
    return conclude(config, data, final, tested, model, folder)
