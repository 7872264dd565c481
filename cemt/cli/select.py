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
    shard: options.ShardOfInput = None,
    plugins: options.Plugins = None,
    output: options.Output = None,
) -> None:
    """Pick the best hypothesis of each list, or of several systems: a line a source, or --output's format."""
    from cemt.apps.records import require_word_probabilities
    from cemt.apps.selection import require_ranking
    from cemt.cli.choices import CHOICE_FORMATS, write_choices

    files = options.files_of(hypotheses, source, None, format, encoding, top, nbest, columns, subwords)
    output_format = format_of(output, *CHOICE_FORMATS)
    part = options.shard_of(shard, output_format)
    estimator = options.estimator_of(model, device, head, source_language, target_language, ignore)
    if recombine:
        require_word_probabilities(estimator)
    require_ranking(estimator)
    with opened(output, [model, *files.paths], output_format) as out:
        batches = with_progress(
            "Selecting", map(partial(_with_choices, files), estimator.read(files, part)), out
        )
        write_choices(estimator, batches, out, output_format, recombine=recombine, shard=part)
    estimator.notices.finish()


def _with_choices(files: "Files", batch: "Batch") -> "Batch":
    """Refuse several localisation files, which are read in turn and make no lists."""
    if files.other_systems and batch.places is not None:
        raise InputError(
            "To choose among localisation files, put their texts in one table with a `system` column."
        )
    return batch
