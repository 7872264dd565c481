"""The input files of `cemt generate`, with one sentence a line, and its output in cemt JSON Lines."""

import hashlib
from collections.abc import Iterator, Sequence

import orjson
import pyarrow as pa

from cemt.corpus.lines import in_step
from cemt.corpus.sentences import open_all
from cemt.files.paths import File, name_of
from cemt.files.strings import as_lines
from cemt.generation.translator import Job, Translator


class Sentences:
    """The lines of the input files, all read at once so that a fault shows before the slow work starts."""

    def __init__(
        self, source: File, hypotheses: Sequence[File], references: Sequence[File], encoding: str
    ) -> None:
        files = [source, *hypotheses, *references]
        blocks = list(in_step(open_all(files, encoding)))
        self.columns = [
            pa.chunked_array([block[n] for block in blocks], pa.string()) for n in range(len(files))
        ]
        self.name = name_of(source)
        self.job_size = 1 + len(hypotheses)

    def __len__(self) -> int:
        return len(self.columns[0])

    def windows(self, size: int, start: int = 0) -> Iterator[tuple[int, list[Job], list[tuple[str, ...]]]]:
        """Yield `size` lines at a time, from `start`: the index of the first, their jobs and references."""
        for first in range(start, len(self), size):
            rows = list(
                zip(*(column[first : first + size].to_pylist() for column in self.columns), strict=True)
            )
            yield first, [row[: self.job_size] for row in rows], [row[self.job_size :] for row in rows]


def run_name(sentences: Sentences, translator: Translator) -> str:
    """Return a digest of all that the output depends on. Of the model's weights it takes a sample."""
    model = translator.model
    weights = [
        parameter.flatten()[:: 1 + parameter.numel() // 100].tolist() for parameter in model.parameters()
    ]
    run_inputs = [translator.settings, translator.prompter.inputs(["a"]), model.device.type, weights]
    digest = hashlib.sha256(repr([*run_inputs, len(sentences), sentences.job_size]).encode())
    for column in sentences.columns:
        for chunk in column.chunks:
            digest.update(as_lines(chunk))
    return digest.hexdigest()


def json_windows(sentences: Sentences, translator: Translator, start: int = 0) -> Iterator[bytes]:
    """Translate from the sentence at `start` on, and yield the JSON Lines of one window at a time."""
    for first, jobs, references in sentences.windows(translator.window, start):
        lines = []
        for job, hypotheses, job_references in zip(
            jobs, translator.translate(jobs, first), references, strict=True
        ):
            fields = [
                {name: value for name, value in vars(hypothesis).items() if value is not None}
                for hypothesis in hypotheses
            ]
            record = {"source": job[0], "hypotheses": fields} | (
                {"references": job_references} if job_references else {}
            )
            lines.append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        yield b"".join(lines)
