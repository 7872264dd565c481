"""Files that hold one label a line, beside the hypotheses: scores, word tags and source-word tags."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.table_header import likeliest_header
from cemt.corpus.formats.table_rows import is_quoted, read_rows
from cemt.corpus.lines import filled_count, out_of_step
from cemt.corpus.lists import NO_NUMBER
from cemt.corpus.opening import Files
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.strings import parse_numbers
from cemt.ops.ragged import Ragged


def _read_labels(path: File, encoding: str, role: str | None) -> tuple[pa.Array, np.ndarray]:
    """A file's labels and their line numbers: its lines, or a column if it is a table with the role."""
    file = Input(path, encoding)
    header = likeliest_header(file) if role else None
    if header and role and {role, "translation"} <= header.roles.keys():
        rows = list(read_rows(file, header, is_quoted(file, header)))
        labels = pa.array([row.cells[header.roles[role][0]] for row in rows], pa.string())
        return pc.utf8_trim_whitespace(labels), np.array([row.line for row in rows], np.int64)
    lines = pa.chunked_array(file.blocks, pa.string()).combine_chunks()
    return pc.utf8_trim_whitespace(lines), np.arange(1, len(lines) + 1)


@dataclass(frozen=True, eq=False)
class LabelLines:
    """The lines of the files of one kind of label, and which line belongs to which hypothesis."""

    lines: pa.Array  # of all the files, one after another
    line_numbers: np.ndarray  # of each in its file
    file_names: list[str]
    file_starts: np.ndarray  # into `lines`
    indices: np.ndarray  # for each hypothesis, its index into `lines`, or -1

    @classmethod
    def read(
        cls, paths: tuple[File, ...], files: Files, lists: Ragged, role: str | None = None
    ) -> "LabelLines":
        """Read the files and match them to `lists`, whose tokens are the hypotheses' rows in their file.

        With a `role`, a file may also be a table of translations that has such a column.
        """
        if len(paths) > lists.lengths.max(initial=1) or 1 < len(files.systems) != len(paths):
            raise InputError(f"{', '.join(map(name_of, paths))}: give one file of labels for each system.")
        contents, line_numbers = zip(
            *(_read_labels(path, files.encoding, role) for path in paths), strict=True
        )
        file_starts = np.cumsum([0, *map(len, contents)])
        indices = np.full(len(lists.tokens), -1)
        sizes = [len(lists.tokens), len(lists)] if len(paths) == 1 == len(files.systems) else [len(lists)]
        for rank, (path, lines) in enumerate(zip(paths, contents, strict=True)):
            filled = filled_count(lines)
            if (size := next((size for size in sizes if filled <= size <= len(lines)), None)) is None:
                problem = (
                    f"{name_of(files.hypotheses)} has {len(lists):,} sources and {len(lists.tokens):,} "
                    f"hypotheses, but this file has {len(lines):,} lines"
                )
                raise out_of_step(name_of(path), min(len(lines), sizes[0]) + 1, problem)
            if size == len(lists):
                indices[lists.positions == rank] = file_starts[rank] + lists.rows[lists.positions == rank]
            else:
                indices[:] = lists.tokens
        return cls(
            pa.concat_arrays(list(contents)),
            np.concatenate(line_numbers),
            list(map(name_of, paths)),
            file_starts,
            indices,
        )

    def take(self, hypotheses: slice) -> pa.Array:
        """The line of each of these hypotheses, which is empty for one that has none."""
        indices = self.indices[hypotheses]
        return self.lines.take(pa.array(indices, mask=indices < 0)).fill_null("")

    def error(self, hypothesis: int, message: str, first: int = 0) -> InputError:
        """An error at the line of a hypothesis, which is counted from the hypothesis `first`."""
        index = self.indices[first + hypothesis]
        file = self.file_starts.searchsorted(index, "right") - 1
        return InputError.at(self.file_names[file], self.line_numbers[index], message)


def read_ratings(paths: tuple[File, ...], files: Files, lists: Ragged) -> np.ndarray:
    """Each hypothesis' rating from files of scores, or NaN where its line is blank."""
    labels = LabelLines.read(paths, files, lists, role="rating")
    lines = labels.take(slice(None))
    filled = np.flatnonzero(pc.invert(pc.match_substring_regex(lines, NO_NUMBER.pattern)))

    def fail(index: int) -> InputError:
        message = "is not a number. Give one score a line, with no header, or an empty line for none."
        return labels.error(filled[index], f"{lines[filled[index]].as_py()[:40]!r} {message}")

    ratings = np.full(len(lines), np.nan)
    ratings[filled] = parse_numbers(pc.replace_substring(lines.take(filled), ",", "."), fail)
    return ratings
