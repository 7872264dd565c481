"""A saved model's metrics and report on new labelled data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.console import track
from cemt.corpus import Batch
from cemt.estimator import Estimator
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.judging import measure, prediction_rows, write_predictions
from cemt.evaluation.labelled import Labelled, Truth
from cemt.evaluation.samples import choose_samples
from cemt.models import Predictor
from cemt.report.run import Plots, run_page
from cemt.report.samples import Sample


@dataclass(frozen=True, eq=False)
class Evaluation:
    metrics: dict[str, Any]  # as a run's metrics.json
    plots: Plots
    samples: list[Sample]
    rows: dict[str, HeldOut]  # by level

    def page(self, name: str) -> bytes:
        return run_page(name, self.metrics, self.plots, {}, self.samples, {})

    def write_predictions(self, folder: Path) -> None:
        folder.mkdir()
        for level, rows in self.rows.items():
            write_predictions(folder / f"{level}.parquet", rows, rows.top())


def evaluation_of(estimator: Estimator, labelled: Labelled, scratch: Path) -> Evaluation:
    """Each hypothesis is judged by the head that scoring gives it. The rows wait in `scratch`."""
    model, data = estimator.model, labelled.data
    tested, ends = np.ones(len(data), bool), [lists.stop for lists in data.slices]
    rows = {level: HeldOut(data, tested, ends, scratch / level) for level in labelled.levels}
    heads: Counter[str] = Counter()
    for first, batch in track("Scoring", labelled.batches(), len(data.shards)):
        outputs = estimator.outputs(batch, places := model.choose(batch))
        truths = {level: labelled.truth(level, batch) for level in rows}
        for place, (name, head) in enumerate(model.heads.items()):
            if (answered := places == place).any():
                heads[name] += int(answered.sum())
                for level, own in rows.items():
                    own.add(
                        [_rows(head.predictors[level], outputs[level], truths[level], batch, first, answered)]
                    )
    metrics, plots, tops = {}, {}, {level: own.top() for level, own in rows.items()}
    for level, own in rows.items():
        figures, plots[level] = measure(own, tops[level], model.richest.predictors[level], 0)
        metrics[level] = figures | {
            "correctness": model.correctness[level],
            "unlabelled": labelled.unlabelled(level),
            "heads": dict(heads),
        }
    return Evaluation(metrics, plots, choose_samples(data, model.tokenizer, tops, metrics), rows)


def _rows(
    predictor: Predictor, outputs: np.ndarray, truth: Truth, batch: Batch, first: int, answered: np.ndarray
) -> pa.RecordBatch:
    """The labelled rows of a mask of hypotheses. `first` is the batch's first list in the data set."""
    kept = np.flatnonzero(truth.known & answered[truth.hypotheses])
    hypotheses = truth.hypotheses[kept]
    lists = batch.lists.rows[hypotheses]
    where = {"id": batch.ids[lists], "rank": batch.lists.positions[hypotheses]}
    targets = None if truth.targets is None else truth.targets[kept]
    where |= {"position": batch.hypotheses.positions[kept]} if targets is None else {}
    return prediction_rows(predictor, outputs[kept], where, first + lists, truth.labels[kept], targets)
