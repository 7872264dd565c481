"""The end of a run: measure its held-out rows, and write and show the results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import progress
from cemt.evaluation.figures import measure
from cemt.evaluation.held_out import HeldOut
from cemt.evaluation.planted import PlantedTest
from cemt.evaluation.predictions import write_predictions
from cemt.evaluation.samples import choose_samples
from cemt.files.atomic import atomic_path
from cemt.files.json import as_json
from cemt.levels import LEVELS, SENTENCE
from cemt.models import Model
from cemt.report.notices import skill_notices
from cemt.report.plots import encode
from cemt.report.run import Plots, run_page
from cemt.report.samples import Sample
from cemt.report.terminal import show_run
from cemt.training.config import Config
from cemt.training.data import RunData
from cemt.training.fit import Fitted
from cemt.training.folder import METRICS
from cemt.training.lightning.loggers import log_images, log_run
from cemt.training.submissions import write_submissions

_BLIND = (
    "The test data have no {noun} labels, so these figures are of the validation data. Those also chose the "
    "epoch, the calibration and the thresholds, and flatter the model a little."
)


def write_results(
    config: Config,
    data: RunData,
    fitted: Mapping[str, Fitted],
    held_out: Mapping[str, HeldOut],
    planted: PlantedTest,
    model: Model,
    page: Path,
) -> None:
    """Write all but the model into the page's folder, and show the figures. The mappings go by level."""
    folder, tops = page.parent, {level: rows.top() for level, rows in held_out.items()}
    metrics, plots = {}, {}
    with progress("Measuring"):
        for level, rows in held_out.items():
            figures, plots[level] = measure(rows, tops[level], fitted[level].predictor, config.seed)
            blind = [_BLIND.format(noun=LEVELS[level].noun)] if data.measured_on[level] == "val" else []
            metrics[level] = (
                figures | _about(data, fitted[level]) | {"notices": blind + skill_notices(level, figures)}
            )
            if config.data.sets:
                metrics[level]["sets"] = _by_corpus(data, rows, tops[level], fitted[level], config.seed)
    if SENTENCE.name in metrics:
        metrics[SENTENCE.name]["planted"] = planted.table()
    with progress("Writing the report"):
        with atomic_path(folder / "predictions") as temporary:
            temporary.mkdir()
            for level, rows in held_out.items():
                write_predictions(temporary / f"{level}.parquet", rows)
            write_submissions(temporary, data, model, folder / "model", tops)
        samples = choose_samples(data.dataset, data.parts[0].checker, _of_first_corpus(data, tops), metrics)
        _report(config, fitted, plots, metrics, samples, page)
    write_json(folder / METRICS, metrics)
    files = data.parts[0].corpus.settings.files()
    show_run(metrics, samples, folder, files.get("test") or files["train"], _plug_ins(config))


def _plug_ins(config: Config) -> list[str]:
    """Return the modules that scoring needs named: the config's plug-ins, and an outside network's."""
    module = getattr(config.model, "network", {}).get("_target_", "cemt.").rpartition(".")[0]
    return list(dict.fromkeys([*config.plugins, *([] if module.partition(".")[0] == "cemt" else [module])]))


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write a JSON file that appears only when it is complete."""
    with atomic_path(path) as temporary:
        temporary.write_bytes(as_json(content))


def _about(data: RunData, fitted: Fitted) -> dict[str, Any]:
    """Return what `metrics.json` says of a level beside its figures."""
    level, constant = fitted.task.level, dict.fromkeys(fitted.constant, "constant in the training data")
    return {
        "split": "validation" if data.measured_on[level] == "val" else "test",
        "validation": fitted.validation,
        "correctness": fitted.correctness,
        "unlabelled": data.dataset.unlabelled(fitted.task.measure),
        "features": [feature.name for feature in fitted.predictor.features],
        "importance": fitted.importance,
        "left_out": data.selections[level].left_out | constant,
    }


@dataclass(frozen=True)
class _RowsOfCorpus:
    """One corpus' held-out rows, which can be read several times."""

    rows: HeldOut
    name: str

    def __iter__(self) -> Iterator[pa.Table]:
        return filter(len, (_of_corpus(table, self.name) for table in self.rows))


def _of_corpus(rows: pa.Table, name: str) -> pa.Table:
    return rows.filter(pc.equal(rows["set"], name)) if name else rows


def _of_first_corpus(data: RunData, tops: Mapping[str, pa.Table]) -> dict[str, pa.Table]:
    """The examples that a run shows are checked in one pair of languages, so they come from one corpus."""
    return {level: _of_corpus(rows, data.parts[0].corpus.name) for level, rows in tops.items()}


def _by_corpus(data: RunData, rows: HeldOut, top: pa.Table, fitted: Fitted, seed: int) -> dict[str, Any]:
    """Return the figures of each corpus that has labelled rows."""
    tops = {part.corpus.name: _of_corpus(top, part.corpus.name) for part in data.parts}
    return {
        name: measure(_RowsOfCorpus(rows, name), first_rows, fitted.predictor, seed)[0]
        for name, first_rows in tops.items()
        if len(first_rows)
    }


def _report(
    config: Config,
    fitted: Mapping[str, Fitted],
    plots: Plots,
    metrics: Mapping[str, Any],
    samples: Sequence[Sample],
    page: Path,
) -> None:
    """Write the run's page, and give the logger its settings, figures and curves."""
    features = {level: model.predictor.features for level, model in fitted.items()}
    with atomic_path(page) as temporary:
        temporary.write_bytes(
            run_page(page.parent.resolve().name, metrics, plots, features, samples, asdict(config))
        )
    images = {
        f"{kind}/{level}": encode(figure, "png")
        for level, figures in plots.items()
        for kind, figure in figures.items()
        if kind != "risk"
    }
    log_images(config, page.parent, images)
    log_run(config, page.parent, metrics)
