"""From one-a-line files to cemt JSON Lines."""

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
    """The input files, read whole so that any fault in them shows before the slow work starts."""

    def __init__(
        self, source: File, hypotheses: Sequence[File], references: Sequence[File], encoding: str
    ) -> None:
        files = [source, *hypotheses, *references]
        blocks = list(in_step(open_all(files, encoding)))
        self.columns = [
            pa.chunked_array([block[n] for block in blocks], pa.string()) for n in range(len(files))
        ]
        self.name, self.job_size = name_of(source), 1 + len(hypotheses)

    def __len__(self) -> int:
        return len(self.columns[0])

    def windows(self, size: int, start: int = 0) -> Iterator[tuple[int, list[Job], list[tuple[str, ...]]]]:
        """Each window's first place, its jobs and their references."""
        for first in range(start, len(self), size):
            rows = list(
                zip(*(column[first : first + size].to_pylist() for column in self.columns), strict=True)
            )
            yield first, [row[: self.job_size] for row in rows], [row[self.job_size :] for row in rows]


def run_name(sentences: Sentences, translator: Translator) -> str:
    """A digest of what the output depends on. The model is known by a sample of each of its weights."""
    model = translator.model
    weights = [own.flatten()[:: 1 + own.numel() // 100].tolist() for own in model.parameters()]
    facts = [translator.settings, translator.prompter.inputs(["a"]), model.device.type, weights]
    digest = hashlib.sha256(repr([*facts, len(sentences), sentences.job_size]).encode())
    for column in sentences.columns:
        for chunk in column.chunks:
            digest.update(as_lines(chunk))
    return digest.hexdigest()


def json_windows(sentences: Sentences, translator: Translator, start: int = 0) -> Iterator[bytes]:
    """The lines of each window, from the sentence at `start`."""
    for first, jobs, references in sentences.windows(translator.window, start):
        lines = []
        for job, hypotheses, own in zip(jobs, translator.translate(jobs, first), references, strict=True):
            listed = [
                {name: value for name, value in vars(h).items() if value is not None} for h in hypotheses
            ]
            record = {"source": job[0], "hypotheses": listed} | ({"references": own} if own else {})
            lines.append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        yield b"".join(lines)
