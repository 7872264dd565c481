"""`cemt evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cemt.cli.options import (
    Columns,
    Device,
    Encoding,
    Format,
    Head,
    Hypotheses,
    Ignore,
    Nbest,
    Plugins,
    References,
    Source,
    SourceLanguage,
    Subwords,
    SwapCheck,
    TargetLanguage,
    Top,
    check_place,
    files_of,
    opened,
)
from cemt.endings import format_named, format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    from cemt.evaluation.new_data import Evaluation
    from cemt.files.paths import File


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
    source_language: SourceLanguage = None,
    target_language: TargetLanguage = None,
    ignore: Ignore = None,
    head: Head = None,
    format: Format = None,
    columns: Columns = None,
    subwords: Subwords = None,
    swap_check: SwapCheck = True,
    nbest: Nbest = None,
    encoding: Encoding = "utf-8",
    top: Top = None,
    device: Device = "auto",
    plugins: Plugins = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="PATH", help="A new folder for all results, or a .json or .html file."
        ),
    ] = None,
) -> None:
    """Measure a model on new labelled data: a table on a terminal, and else the metrics as JSON."""
    from cemt.console import say, track
    from cemt.corpus.judgements import Judgements, offered_labels, read_judged
    from cemt.estimator import Estimator, load
    from cemt.evaluation.labelled import check_labels, unseen
    from cemt.evaluation.new_data import evaluation_of
    from cemt.evaluation.recalibration import recalibrated
    from cemt.report.predictions import notices_of
    from cemt.report.terminal import show_metrics

    files = files_of(
        hypotheses, source, references, format, encoding, top, nbest, columns, subwords, swap_check
    )
    judgements = Judgements(tuple(scores or ()), tuple(tags or ()))
    estimator = load(
        model,
        device,
        head,
        source_language=source_language,
        target_language=target_language,
        ignore=ignore or (),
    )
    # Its notices come with the figures.
    estimator = Estimator(estimator.model, estimator.device, checker=estimator.checker, quiet=True)
    output = None if str(output) == "-" else output
    _check_outputs(model, output, recalibrate)
    check_labels(estimator.model, offered_labels(files, judgements))
    batches = read_judged(
        estimator.checked(files), judgements, estimator.model.tokenizer, estimator.notices.add
    )
    with unseen(estimator, track("Reading", batches)) as labelled:
        found = evaluation_of(estimator, labelled, labelled.data.store.folder)
        new = recalibrated(estimator, labelled) if recalibrate else None
        if output or not sys.stdout.isatty():
            _write(found, output, [model, *files.paths, *judgements.paths])
        if output or sys.stdout.isatty():
            show_metrics(found.metrics)
        else:
            for notice in notices_of(found.metrics):
                say(notice, "yellow")
    if new and recalibrate:
        new.save(recalibrate)
        say(
            f"The figures are those of {model}. The new model is {recalibrate}, with the heads "
            f"{', '.join(new.heads)}, fitted to these data for {'s and '.join(labelled.levels)}s."
        )


def _is_file(output: Path) -> bool:
    return format_named(output) is not None


def _check_outputs(model: Path, output: Path | None, new_model: Path | None) -> None:
    """Before the work, so that none is lost."""
    from cemt.files.atomic import check_new
    from cemt.files.paths import real

    if output and _is_file(output):
        format_of(output, "json", "html")
        check_place(output)
    if output and new_model and real(output).is_relative_to(real(new_model)):
        raise InputError(f"{output} would be in the new model. Give --output a place of its own.")
    for folder in filter(None, [new_model, None if output and _is_file(output) else output]):
        check_new(folder)
        if real(folder).is_relative_to(real(model)):
            raise InputError(f"{folder} is in the model. Choose a folder beside it.")


def _write(found: "Evaluation", output: Path | None, inputs: list["File"]) -> None:
    from cemt.files.atomic import as_json, atomic_path

    if output is None or _is_file(output):
        with opened(output, inputs, written := format_of(output, "json", "html")) as out:
            out.write(found.page(output.stem) if output and written == "html" else as_json(found.metrics))
        return
    with atomic_path(output) as folder:
        folder.mkdir(parents=True)
        found.write_predictions(folder / "predictions")
        (folder / "report.html").write_bytes(found.page(output.name))
        (folder / "metrics.json").write_bytes(as_json(found.metrics))
