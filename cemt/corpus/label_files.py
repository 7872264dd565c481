"""Files that hold one label a line, beside the hypotheses: scores, word tags and source-word tags."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.lines import filled_count, out_of_step
from cemt.corpus.lists import NO_NUMBER
from cemt.corpus.reading import Files
from cemt.errors import InputError
from cemt.files.paths import File, name_of
from cemt.files.reading import read_lines
from cemt.files.strings import parse_numbers
from cemt.ops.ragged import Ragged


def _trimmed_lines(file: File, encoding: str) -> pa.Array:
    lines = pa.chunked_array(read_lines(file, encoding), pa.string()).combine_chunks()
    return pc.utf8_trim_whitespace(lines)


@dataclass(frozen=True, eq=False)
class LabelLines:
    """The lines of the files of one kind of label, and which line belongs to which hypothesis."""

    lines: pa.Array  # of all the files, one after another
    file_names: list[str]
    file_starts: np.ndarray  # into `lines`
    indices: np.ndarray  # for each hypothesis, its index into `lines`, or -1

    @classmethod
    def read(cls, paths: tuple[File, ...], files: Files, lists: Ragged) -> "LabelLines":
        """Read the files and match them to `lists`, whose tokens are the hypotheses' rows in their file."""
        if len(paths) > lists.lengths.max(initial=1) or 1 < len(files.systems) != len(paths):
            raise InputError(f"{', '.join(map(name_of, paths))}: give one file of labels for each system.")
        contents = [_trimmed_lines(path, files.encoding) for path in paths]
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
        return cls(pa.concat_arrays(contents), list(map(name_of, paths)), file_starts, indices)

    def take(self, hypotheses: slice) -> pa.Array:
        """The line of each of these hypotheses, which is empty for one that has none."""
        indices = self.indices[hypotheses]
        return self.lines.take(pa.array(indices, mask=indices < 0)).fill_null("")

    def error(self, hypothesis: int, message: str, first: int = 0) -> InputError:
        """An error at the line of a hypothesis, which is counted from the hypothesis `first`."""
        index = self.indices[first + hypothesis]
        file = self.file_starts.searchsorted(index, "right") - 1
        return InputError.at(self.file_names[file], index - self.file_starts[file] + 1, message)

    def numbers(self) -> np.ndarray:
        """Each hypothesis' line as a number, or NaN if it is blank."""
        lines = self.take(slice(None))
        filled = np.flatnonzero(pc.invert(pc.match_substring_regex(lines, NO_NUMBER.pattern)))

        def fail(index: int) -> InputError:
            message = "is not a number. Give one score a line, with no header, or an empty line for none."
            return self.error(filled[index], f"{lines[filled[index]].as_py()[:40]!r} {message}")

        numbers = np.full(len(lines), np.nan)
        numbers[filled] = parse_numbers(pc.replace_substring(lines.take(filled), ",", "."), fail)
        return numbers
