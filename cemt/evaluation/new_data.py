"""A saved model's metrics and report on new labelled data."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cemt.console import track
from cemt.estimator import Estimator
from cemt.evaluation.figures import measure
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.labelled import LabelledData
from cemt.evaluation.planted import PlantedTest, most_words
from cemt.evaluation.predictions import write_predictions
from cemt.evaluation.samples import choose_samples
from cemt.report.notices import skill_notices
from cemt.report.run import Plots, run_page
from cemt.report.samples import Sample

_SEED = 0


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The results of `cemt evaluate`."""

    metrics: dict[str, Any]  # as a run's metrics.json
    plots: Plots
    samples: list[Sample]
    predictions: dict[str, HeldOut]  # by level

    def page(self, name: str) -> bytes:
        """Render the report as HTML."""
        return run_page(name, self.metrics, self.plots, {}, self.samples, {})

    def write_predictions(self, folder: Path) -> None:
        """Write a new folder with a Parquet file for each level."""
        folder.mkdir()
        for level, rows in self.predictions.items():
            write_predictions(folder / f"{level}.parquet", rows)


def evaluation_of(estimator: Estimator, labelled: LabelledData, scratch: Path) -> Evaluation:
    """Score and measure the data, each hypothesis with the head that `cemt score` would give it.

    The predictions are stored in the folder `scratch`, which must outlast the result.
    """
    model = estimator.model
    predictions, head_counts = _predict(estimator, labelled, scratch)
    notices = estimator.notices.finish()
    top_rows = {level: rows.top() for level, rows in predictions.items()}
    metrics, plots = {}, {}
    for level, rows in predictions.items():
        figures, plots[level] = measure(rows, top_rows[level], model.richest.predictors[level], _SEED)
        metrics[level] = figures | {
            "correctness": model.correctness[level],
            "unlabelled": labelled.unlabelled(level),
            "heads": dict(head_counts),
            "notices": [*notices, *skill_notices(level, figures)],
        }
    if "sentence" in metrics:
        metrics["sentence"]["planted"] = _test_planted_errors(estimator, labelled)
    samples = choose_samples(labelled.data, estimator.checker, top_rows, metrics)
    return Evaluation(metrics, plots, samples, predictions)


def _predict(
    estimator: Estimator, labelled: LabelledData, scratch: Path
) -> tuple[dict[str, HeldOut], Counter[str]]:
    """Return each level's predictions, and how many hypotheses each head judged."""
    model, data = estimator.model, labelled.data
    ends = [lists.stop for lists in data.slices]
    predictions = {
        level: HeldOut(data, np.ones(len(data), bool), ends, scratch / level) for level in labelled.levels
    }
    head_counts: Counter[str] = Counter()
    for first_list, batch in track("Scoring", labelled.batches(), len(data.shards)):
        _, critical = estimator.checker.of_batch(batch, batch.lists.tokens)
        head_indices = model.choose(batch)
        outputs = estimator.outputs(batch, head_indices, critical)
        labels = labelled.labels(batch)
        for index, (name, head) in enumerate(model.heads.items()):
            if (chosen := head_indices == index).any():
                head_counts[name] += int(chosen.sum())
                by_level = labelled.predictions(head, batch, first_list, outputs, critical, labels, chosen)
                for level, rows in by_level.items():
                    predictions[level].add(rows)
    return predictions, head_counts


def _test_planted_errors(estimator: Estimator, labelled: LabelledData) -> dict[str, Any]:
    """Return the table of planted errors, for a sample of the lists that the plainest head can read."""
    model, data = estimator.model, labelled.data
    plainest_head = list(model.heads.values())[-1]
    readable = [model.inputs.offered(batch, plainest_head.used) for _, batch in labelled.batches()]
    test = PlantedTest()
    test.add(
        estimator, data, data.sample(np.concatenate(readable), most_words(estimator.model), _SEED), _SEED
    )
    return test.table()
