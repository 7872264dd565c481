"""`cemt select`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cemt.cli import options
from cemt.cli.output import opened, with_progress
from cemt.endings import format_of
from cemt.errors import InputError

if TYPE_CHECKING:
    from cemt.corpus import Batch, Files


def select(
    model: options.ModelFolder,
    source: options.Source = None,
    hypotheses: options.Hypotheses = None,
    recombine: Annotated[
        bool,
        Option("--recombine", help="Build a new sentence from the most confident words of the hypotheses."),
    ] = False,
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
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Pick the best hypothesis of each list, or of several systems: a line a source, or --output's format."""
    import pyarrow.compute as pc

    from cemt.apps.records import UNSCORED_COLUMNS, require_word_probabilities, table_columns
    from cemt.apps.selection import (
        recombined,
        recombined_records,
        require_ranking,
        selected,
        selected_records,
    )
    from cemt.files.strings import as_lines
    from cemt.ops.launch import prefetch_map
    from cemt.report.text import visible
    from cemt.report.writers import WRITERS

    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    output_format = format_of(output, "text", *WRITERS)
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    if recombine:
        require_word_probabilities(estimator)
    require_ranking(estimator)
    with opened(output, [model, *files.paths], output_format) as out:
        batches = with_progress("Selecting", map(partial(_with_choices, files), estimator.read(files)), out)
        if output_format == "text":
            for texts in prefetch_map(partial(recombined if recombine else selected, estimator), batches):
                lines = pc.replace_substring_regex(texts, r"[\r\n]+", " ")
                out.write(as_lines(visible(lines) if out.isatty() else lines))
        else:
            records = prefetch_map(
                partial(recombined_records if recombine else selected_records, estimator), batches
            )
            WRITERS[output_format](records, out, UNSCORED_COLUMNS if recombine else table_columns(estimator))
    estimator.notices.finish()


def _with_choices(files: "Files", batch: "Batch") -> "Batch":
    """Refuse several localisation files, which are read in turn and make no lists."""
    if files.other_systems and batch.places is not None:
        raise InputError(
            "To choose among localisation files, put their texts in one table with a `system` column."
        )
    return batch
