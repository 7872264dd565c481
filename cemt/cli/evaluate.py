"""`cemt evaluate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt.cli.endings import has_ending
from cemt.cli.options import (
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Nbest,
    References,
    Source,
    Top,
    files_of,
    opened,
)
from cemt.errors import InputError

if TYPE_CHECKING:
    from cemt.evaluation.new_data import Evaluation
    from cemt.files import File


def evaluate(
    model: Annotated[Path, Argument(metavar="MODEL", help="The `model` folder of a run.")],
    source: Source = None,
    hypotheses: Hypotheses = None,
    references: References = None,
    scores: Annotated[
        list[str] | None, Option(metavar="FILE", help="Ratings, one a line. Repeat it for several systems.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="OK or BAD for each word. Repeat it for several systems."),
    ] = None,
    recalibrate: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also save a new model here, calibrated on these data.")
    ] = None,
    head: Head = None,
    format: Format = None,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A new folder for all results, or a .json or .html file."
        ),
    ] = None,
) -> None:
    """Measure a model on new labelled data: a table on a terminal, and else the metrics as JSON."""
    from cemt.console import say, track
    from cemt.corpus.judgements import Judgements, read_judged
    from cemt.estimator import load
    from cemt.evaluation.labelled import Labelled
    from cemt.evaluation.new_data import evaluation_of
    from cemt.evaluation.recalibration import recalibrated
    from cemt.files import check_new
    from cemt.report.terminal import show_metrics
    from cemt.store import Dataset, spool

    files = files_of(hypotheses, source, references, format, encoding, top, nbest)
    judgements, estimator = Judgements(tuple(scores or ()), tuple(tags or ())), load(model, device, head)
    output = None if str(output) == "-" else output
    folders = [
        own for own in (recalibrate, None if has_ending(output, "json", "html", "htm") else output) if own
    ]
    for folder in folders:
        check_new(folder)
        if folder.resolve().is_relative_to(model.resolve()):
            raise InputError(f"{folder} is in the model. Choose a folder beside it.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise InputError("--output and --recalibrate name the same folder. Give each its own.")
    batches = read_judged(
        replace(files, top=top or estimator.model.top), judgements, estimator.model.tokenizer
    )
    with spool(track("Reading", batches)) as shards:
        if not shards:
            raise InputError(f"{files.hypotheses} is empty. Give a file with hypotheses.")
        labelled = Labelled(estimator.model, Dataset(shards, estimator.device))
        found = evaluation_of(estimator, labelled, labelled.data.store.folder)
        new = recalibrated(estimator, labelled) if recalibrate else None
        if output or not sys.stdout.isatty():
            _write(found, output, [model, *files.paths, *judgements.paths])
        if output or sys.stdout.isatty():
            show_metrics(found.metrics)
    if new and recalibrate:
        new.save(recalibrate)
        say(
            f"The figures are those of {model}. The new model is {recalibrate}, with the heads "
            f"{', '.join(new.heads)}, fitted to these data for {'s and '.join(labelled.levels)}s."
        )


def _write(found: "Evaluation", output: Path | None, inputs: list["File"]) -> None:
    from cemt.files import as_json, whole

    if output is None or has_ending(output, "json", "html", "htm"):
        with opened(output, inputs) as out:
            out.write(
                found.page(output.stem)
                if output and not has_ending(output, "json")
                else as_json(found.metrics)
            )
        return
    with whole(output) as folder:
        folder.mkdir(parents=True)
        found.write_predictions(folder / "predictions")
        (folder / "report.html").write_bytes(found.page(output.name))
        (folder / "metrics.json").write_bytes(as_json(found.metrics))
