"""The end of a run: measure its test rows, and write and show the results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.console import progress
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.judging import measure, write_predictions
from cemt.evaluation.planted import PlantedTest
from cemt.evaluation.samples import choose_samples
from cemt.files.atomic import as_json, atomic_path
from cemt.models import Model
from cemt.report.plots import encode
from cemt.report.predictions import skill_notices
from cemt.report.run import Plots, run_page
from cemt.report.samples import Sample
from cemt.report.tensorboard import log_run
from cemt.report.terminal import show_run
from cemt.report.wmt import write_submission
from cemt.training.config import Config
from cemt.training.data import RunData
from cemt.training.fit import Fitted


def conclude(
    config: Config,
    data: RunData,
    final: Mapping[str, Fitted],
    tested: Mapping[str, HeldOut],
    planted: PlantedTest,
    model: Model,
    page: Path,
) -> dict[str, Any]:
    """Write all but the model, and return the metrics. `final` and `tested` go by level."""
    folder = page.parent
    metrics, plots, tops = {}, {}, {level: rows.top() for level, rows in tested.items()}
    with progress("Measuring"):
        for level, rows in tested.items():
            figures, plots[level] = measure(rows, tops[level], final[level].predictor, config.seed)
            metrics[level] = figures | _about(data, final[level])
            metrics[level]["notices"] = skill_notices(level, figures)
    if "sentence" in metrics:
        metrics["sentence"]["planted"] = planted.table()
    with progress("Writing the report"):
        with atomic_path(folder / "predictions") as temporary:
            temporary.mkdir()
            for level, rows in tested.items():
                write_predictions(temporary / f"{level}.parquet", rows)
            if config.data.pair:
                write_submission(
                    temporary, config.data.pair, model, folder / "model", _with_words(data, model, tops)
                )
        samples = choose_samples(data.dataset, data.checker, tops, metrics)
        _report(asdict(config), final, plots, metrics, samples, page)
    write_json(folder / "metrics.json", metrics)
    files = config.data.files()
    show_run(metrics, samples, folder, files.get("test") or files["train"])
    return metrics


def _with_words(data: RunData, model: Model, tops: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """The same rows, and with each word its `text`."""
    if "word" not in tops:
        return dict(tops)
    lists, positions = (tops["word"][name].to_numpy() for name in ("list", "position"))
    _, texts = data.dataset.first_pairs(tested := np.unique(lists))
    cut = model.tokenizer.cut(pa.array(texts, pa.string()))
    words = cut.words().take(cut.layout().offsets[tested.searchsorted(lists)] + positions)
    return {**tops, "word": tops["word"].append_column("text", words.dictionary_decode())}


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(as_json(content))


def _about(data: RunData, fitted: Fitted) -> dict[str, Any]:
    constant = dict.fromkeys(fitted.constant, "constant in the training data")
    return {
        "correctness": fitted.correctness,
        "unlabelled": data.dataset.unlabelled(fitted.task.measure),
        "features": [feature.name for feature in fitted.predictor.features],
        "importance": fitted.importance,
        "left_out": data.selections[fitted.task.level].left_out | constant,
    }


def _report(
    settings: Mapping[str, Any],
    final: Mapping[str, Fitted],
    plots: Plots,
    metrics: Mapping[str, Any],
    samples: Sequence[Sample],
    page: Path,
) -> None:
    features = {level: fitted.predictor.features for level, fitted in final.items()}
    with atomic_path(page) as temporary:
        temporary.write_bytes(
            run_page(page.parent.resolve().name, metrics, plots, features, samples, settings)
        )
    images = {
        f"{kind}/{level}": encode(figure, "png")
        for level, own in plots.items()
        for kind, figure in own.items()
        if kind != "risk"
    }
    log_run(page.parent / "tensorboard", settings, metrics, images)
