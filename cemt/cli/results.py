"""Writing a command's records: in the format of the output's ending, or into copies of the input files."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa

from cemt.apps.records import needs_review
from cemt.cli.options import shard_of
from cemt.cli.output import opened, with_progress
from cemt.console import say, track
from cemt.corpus import Files
from cemt.corpus.folders import ENDINGS, is_folder, members
from cemt.corpus.opening import open_hypotheses
from cemt.endings import format_named, format_of
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.files.atomic import atomic_path, check_new_folder
from cemt.files.paths import File, is_stream, real_path
from cemt.report.copies import copies
from cemt.report.writers import writer_of
from cemt.saved import check_not_saved

COPY = "copy"


class RecordOutput:
    """The output of `check`, `score` or `filter`. Making one refuses an output that cannot be written.

    Attributes:
        format: one of those `offered`, or `COPY` for annotated copies of localisation files.
        shard: the part of the input that the records are of, if they are not of all.
    """

    def __init__(
        self,
        files: Files,
        output: Path | None,
        offered: Sequence[str],
        shard: str | None,
        model: Path | None = None,
    ) -> None:
        self._files, self._output = files, output
        self._inputs: list[File] = [*([model] if model else []), *files.paths]
        self.format = _format_of(files, output, offered)
        self.shard = shard_of(shard, self.format)

    def write(
        self,
        title: str,
        records: Iterable[pa.RecordBatch],
        columns: Sequence[str],
        estimator: Estimator | None = None,
    ) -> None:
        """Write the records, under a progress bar with this title.

        Args:
            columns: those of a table that has no rows.
            estimator: what scored the records. It decides which of them a copy marks for review.
        """
        if self.format == COPY:
            self._write_copies(track(title, records), estimator)
            return
        with opened(self._output, self._inputs, self.format) as out:
            writer_of(self.format, self.shard)(with_progress(title, records, out), out, columns)

    def _write_copies(self, records: Iterable[pa.RecordBatch], estimator: Estimator | None) -> None:
        files, output = self._files, self._output
        assert output
        inputs, _ = open_hypotheses(files, lambda message: None)
        annotated = copies(files, inputs, records, partial(needs_review, estimator))
        if not is_folder(files.hypotheses):
            with opened(output, self._inputs, format_named(output) or "") as out:
                out.writelines(annotated)
            return
        with atomic_path(output) as folder:
            for name, copy in zip(members(files.hypotheses), annotated, strict=True):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(copy)
        say(f"The annotated copies are in {output}")


def _format_of(files: Files, output: Path | None, offered: Sequence[str]) -> str:
    """Return the format to write, or refuse the output."""
    ending = format_named(output)
    if (
        output
        and not ending
        and is_folder(files.hypotheses)
        and not files.other_systems
        and _may_be_folder(output)
    ):
        check_new_folder(output)
        check_not_saved(output)
        if real_path(output).is_relative_to(real_path(files.hypotheses)):
            raise InputError(
                f"{output} would be read as part of {files.hypotheses}. Choose a folder beside it."
            )
        return COPY
    if ending in ENDINGS:
        if not (problem := _why_no_copy(files, ending)):
            return COPY
        if ending != "xlsx":  # which can be a new workbook too
            raise InputError(f"Cannot write {output}: {problem}.")
    return format_of(output, *offered)


def _why_no_copy(files: Files, ending: str) -> str | None:
    """Say why the input has no copy with this ending, unless it has one."""
    file = files.hypotheses
    if is_folder(file) or files.other_systems:
        return "several files have no one copy. Give a folder as the input, and a new one as --output"
    if is_stream(file):
        return "a stream has no copy. Save the input first, or let the name end in .jsonl"
    if (name := open_hypotheses(files)[1].name) != ENDINGS[ending]:
        return (
            f"a .{ending} output is the annotated copy of such an input, and this one is {name}. "
            "Let the name end in .jsonl or .csv"
        )
    return None


def _may_be_folder(output: Path) -> bool:
    """Standard output, a device and a file that exists are none, and nor is a name such as `scores.txt`."""
    is_file = str(output) == "-" or output.exists() or output.suffix in (".txt", ".gz", ".bz2", ".xz", ".zst")
    return output.is_dir() or not is_file
