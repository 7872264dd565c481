"""A saved model's metrics and report on new labelled data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cemt.console import track
from cemt.estimator import Estimator
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.judging import measure, prediction_rows, write_predictions
from cemt.evaluation.labelled import Labelled
from cemt.evaluation.samples import choose_samples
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
        for place, (name, head) in enumerate(model.heads.items()):
            if not (answered := places == place).any():
                continue
            heads[name] += int(answered.sum())
            for level, own in rows.items():
                truth = labelled.truth(level, batch)
                kept = np.flatnonzero(truth.known & answered[truth.hypotheses])
                hypotheses = truth.hypotheses[kept]
                lists = batch.lists.rows[hypotheses]
                where = {"id": batch.ids[lists], "rank": batch.lists.positions[hypotheses]}
                where |= {"position": batch.hypotheses.positions[kept]} if level == "word" else {}
                targets = None if truth.targets is None else truth.targets[kept]
                predictor = head.predictors[level]
                own.add(
                    [
                        prediction_rows(
                            predictor, outputs[level][kept], where, first + lists, truth.labels[kept], targets
                        )
                    ]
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
