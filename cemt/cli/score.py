"""`cemt score`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import opened, with_progress
from cemt.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from cemt.report.submission import Submission

_ONE_TRANSLATION = "A submission has one translation a source. Give one system's output, and leave out --all."


def score(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    all: Annotated[
        bool,
        Option("--all", help="Score every hypothesis, not only each list's first. Several systems imply it."),
    ] = False,
    submission: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Write a new folder in the layouts of WMT's quality estimation task. Records then go only "
            "to --output.",
        ),
    ] = None,
    source_language: options.SourceLanguage = None,
    target_language: options.TargetLanguage = None,
    ignore: options.Ignore = None,
    head: options.Head = None,
    format: options.Format = None,
    columns: options.Columns = None,
    subwords: options.Subwords = None,
    nbest: options.Nbest = None,
    encoding: options.Encoding = "utf-8",
    top: options.Top = None,
    device: options.Device = "auto",
    shard: options.ShardOfInput = None,
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Give each translation and word its probability: JSON Lines, or the format of --output's ending."""
    from cemt.apps.records import require_word_probabilities, scored, table_columns
    from cemt.cli.results import RecordOutput
    from cemt.console import say, track
    from cemt.ops.launch import prefetch_map
    from cemt.report.writers import WRITERS

    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    all = all or bool(files.other_systems)
    # The page shows only first hypotheses.
    results = RecordOutput(files, output, [*WRITERS, *([] if all else ["html"])], shard, model)
    if submission:
        _check_submission(submission, model, output, all, shard)
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    batches = estimator.read(files, results.shard, all=all)
    records: Iterable[pa.RecordBatch]
    if results.format == "html":
        from cemt.apps.highlighting import annotated
        from cemt.report.review_page import page

        require_word_probabilities(estimator)
        records = (annotated(estimator, batch, None) for batch in batches)
    else:
        records = prefetch_map(lambda batch: scored(estimator, batch, all), batches)
    with ExitStack() as stack:
        if submission:
            from cemt.report.submission import open_submission, pair_name

            pair = pair_name(estimator.languages)
            writer = stack.enter_context(open_submission(submission, estimator.model, model))
            records = _submitting(records, writer, pair)
        if submission and output is None:
            for _ in track("Scoring", records):
                pass
        elif results.format == "html":
            with opened(output, [model, *files.paths], "html") as out:
                out.writelines(page(estimator, with_progress("Scoring", records, out)))
        else:
            results.write("Scoring", records, table_columns(estimator), estimator)
    estimator.notices.finish()
    if submission:
        say(f"The submission for {pair} is in {submission}")


def _check_submission(folder: Path, model: Path, output: Path | None, all: bool, shard: str | None) -> None:
    """Refuse a submission that cannot be written, before any work is done."""
    from cemt.files.atomic import check_new_folder
    from cemt.files.paths import real_path

    if all:
        raise InputError(_ONE_TRANSLATION)
    if shard:
        raise InputError("A submission is of the whole input. Leave out --shard.")
    check_new_folder(folder)
    if real_path(folder).is_relative_to(real_path(model)):
        raise InputError(f"{folder} is in the model. Choose a folder beside it.")
    if output and real_path(output).is_relative_to(real_path(folder)):
        raise InputError(f"{output} would be in the submission. Give --output a place beside it.")


def _submitting(
    blocks: Iterable["pa.RecordBatch"], submission: "Submission", pair: str
) -> Iterator["pa.RecordBatch"]:
    """Add each block of records to the submission, and pass it on."""
    for records in blocks:
        if any(records["rank"].to_pylist()):  # A table has turned out to hold several systems.
            raise InputError(_ONE_TRANSLATION)
        submission.add(records, pair)
        yield records
