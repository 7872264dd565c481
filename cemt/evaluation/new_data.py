"""A saved model's metrics and report on new labelled data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cemt.console import track
from cemt.estimator import Estimator
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.judging import measure, write_predictions
from cemt.evaluation.labelled import Labelled
from cemt.evaluation.planted import MOST_WORDS, PlantedTest
from cemt.evaluation.samples import choose_samples
from cemt.report.predictions import skill_notices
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
            write_predictions(folder / f"{level}.parquet", rows)


def evaluation_of(estimator: Estimator, labelled: Labelled, scratch: Path) -> Evaluation:
    """Each hypothesis is judged by the head that scoring gives it. The rows wait in `scratch`."""
    model, data = estimator.model, labelled.data
    tested, ends = np.ones(len(data), bool), [lists.stop for lists in data.slices]
    rows = {level: HeldOut(data, tested, ends, scratch / level) for level in labelled.levels}
    heads: Counter[str] = Counter()
    for first, batch in track("Scoring", labelled.batches(), len(data.shards)):
        _, critical = estimator.checker.of_batch(batch, batch.lists.tokens)
        outputs = estimator.outputs(batch, places := model.choose(batch), critical)
        labels = labelled.labels(batch)
        for place, (name, head) in enumerate(model.heads.items()):
            if (answered := places == place).any():
                heads[name] += int(answered.sum())
                for level, part in labelled.rows(
                    head, batch, first, outputs, critical, labels, answered
                ).items():
                    rows[level].add(part)
    notices = estimator.notices.finish()
    metrics, plots, tops = {}, {}, {level: own.top() for level, own in rows.items()}
    for level, own in rows.items():
        figures, plots[level] = measure(own, tops[level], model.richest.predictors[level], 0)
        metrics[level] = figures | {
            "correctness": model.correctness[level],
            "unlabelled": labelled.unlabelled(level),
            "heads": dict(heads),
            "notices": [*notices, *skill_notices(level, figures)],
        }
    if "sentence" in metrics:
        planted, plainest = PlantedTest(), list(model.heads.values())[-1]
        offered = [model.inputs.offered(batch, plainest.used) for _, batch in labelled.batches()]
        planted.add(estimator, data, data.sample(np.concatenate(offered), MOST_WORDS, 0), 0)
        metrics["sentence"]["planted"] = planted.table()
    return Evaluation(metrics, plots, choose_samples(data, estimator.checker, tops, metrics), rows)
