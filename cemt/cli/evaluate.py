"""`cemt evaluate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import check_output_path, opened
from cemt.endings import format_named, format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    from cemt.evaluation.new_data import Evaluation
    from cemt.files.paths import File


def evaluate(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    references: options.References = None,
    scores: Annotated[
        list[str] | None, Option(metavar="FILE", help="Ratings, one a line. Repeat it for several systems.")
    ] = None,
    tags: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="OK or BAD for each word. Repeat it for several systems."),
    ] = None,
    source_tags: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="OK or BAD for each source word. Repeat it for several systems."),
    ] = None,
    measure: Annotated[
        str | None,
        Option(
            metavar="NAME", help="Judge sentences by this, such as hter or human, and not as the model does."
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="SCORE", help="The rating or score from which a sentence is correct, if not the model's."
        ),
    ] = None,
    recalibrate: Annotated[
        Path | None, Option(metavar="FOLDER", help="Also save a new model here, calibrated on these data.")
    ] = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    head: options.Head = None,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    swap_check: options.SwapCheck = True,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    top: options.Top = None,
    device: options.Device = "auto",
    plugins: options.Plugins = None,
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
    from cemt.estimator import Estimator
    from cemt.evaluation.labelled import check_labels, redefined, unseen
    from cemt.evaluation.new_data import evaluation_of
    from cemt.evaluation.recalibration import recalibrated
    from cemt.levels import LEVELS
    from cemt.report.notices import notices_of
    from cemt.report.terminal import show_metrics

    files = options.files_of(
        hypotheses, source, references, format, encoding, top, nbest, columns, subwords, swap_check
    )
    judgements = Judgements(tuple(scores or ()), tuple(tags or ()), tuple(source_tags or ()))
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    # Its notices come with the figures.
    estimator = Estimator(
        redefined(estimator.model, measure, threshold),
        estimator.device,
        checker=estimator.checker,
        quiet=True,
    )
    output = None if str(output) == "-" else output
    _check_outputs(model, output, recalibrate)
    check_labels(estimator.model, offered_labels(files, judgements))
    batches = read_judged(
        estimator.checked(files), judgements, estimator.model.tokenizer, estimator.notices.add
    )
    with unseen(estimator, track("Reading", batches)) as labelled:
        evaluation = evaluation_of(estimator, labelled, labelled.data.store.folder)
        new_model = recalibrated(estimator, labelled) if recalibrate else None
        if output or not sys.stdout.isatty():
            _write(evaluation, output, [model, *files.paths, *judgements.paths])
        if output or sys.stdout.isatty():
            show_metrics(evaluation.metrics)
        else:
            for notice in notices_of(evaluation.metrics):
                say(notice, "yellow")
    if new_model and recalibrate:
        new_model.save(recalibrate)
        levels = " and ".join(f"{LEVELS[level].noun}s" for level in labelled.levels)
        say(
            f"The figures are those of {model}. The new model is {recalibrate}, with the heads "
            f"{', '.join(new_model.heads)}, fitted to these data for {levels}."
        )


def _is_file(output: Path) -> bool:
    return format_named(output) is not None


def _check_outputs(model: Path, output: Path | None, new_model: Path | None) -> None:
    """Refuse outputs that cannot be written, before any work is done."""
    from cemt.files.atomic import check_new_folder
    from cemt.files.paths import real_path

    if output and _is_file(output):
        format_of(output, "json", "html")
        check_output_path(output)
    if output and new_model and real_path(output).is_relative_to(real_path(new_model)):
        raise InputError(f"{output} would be in the new model. Give --output a place of its own.")
    for folder in filter(None, [new_model, None if output and _is_file(output) else output]):
        check_new_folder(folder)
        if real_path(folder).is_relative_to(real_path(model)):
            raise InputError(f"{folder} is in the model. Choose a folder beside it.")


def _write(evaluation: "Evaluation", output: Path | None, inputs: list["File"]) -> None:
    """Write the metrics or the page to a file or standard output, or all results to a new folder."""
    from cemt.files.atomic import atomic_path
    from cemt.files.json import as_json

    if output is None or _is_file(output):
        output_format = format_of(output, "json", "html")
        with opened(output, inputs, output_format) as out:
            out.write(
                evaluation.page(output.stem)
                if output and output_format == "html"
                else as_json(evaluation.metrics)
            )
        return
    with atomic_path(output) as folder:
        folder.mkdir(parents=True)
        evaluation.write_predictions(folder / "predictions")
        (folder / "report.html").write_bytes(evaluation.page(output.name))
        (folder / "metrics.json").write_bytes(as_json(evaluation.metrics))
