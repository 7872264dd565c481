"""Submissions to the WMT22 and WMT23 quality estimation tasks: sentence scores, word tags and error spans.

Each subtask takes one tab-separated file named `predictions.txt`, with no quoting. Its three header lines are
the model's bytes on disk, its number of parameters, and the number of models in the ensemble.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cemt.checks import Languages
from cemt.errors import InputError
from cemt.files.atomic import atomic_path, check_new_folder
from cemt.files.paths import File
from cemt.models import Model, Predictor

_METHOD = "cemt"
_END_TOKEN = "<EOS>"  # It follows a sentence's last token, and its tag says whether the end is missing.
_FINAL_END_TOKEN = re.compile(rf"(?:^|\s+){_END_TOKEN}\s*$")
_TOKEN = re.compile(r"\S+")
_SEPARATORS_AS_SPACES = str.maketrans("\t\r\n", "   ")

Record = Mapping[str, Any]  # one row of `Estimator.records`
Fields = tuple[object, ...]  # those of a line that follow the pair and the method


def _text(record: Record) -> str:
    """The translation, without the end token that the tasks' tokenised files have."""
    return _FINAL_END_TOKEN.sub("", record["text"])


def _overlaps(span: Record, start: int, end: int) -> bool:
    return max(span["start"], start) < min(span["end"], end)


def _bad_words(record: Record) -> list[Record]:
    """The words that the model rejects. One that it could not judge has an `ok` of None."""
    length = len(_text(record))
    return [word for word in record["words"] if word["ok"] is False and word["start"] < length]


def _sentence_score(record: Record, predictor: Predictor) -> Iterator[Fields]:
    """Higher is better. Every segment needs a number, so one with a blank source gets a low one."""
    output = record[predictor.output]
    lowest = 0.0 if predictor.calibration else predictor.worst or 0.0
    yield record["id"], lowest if output is None else predictor.confidence(output)


def _word_tags(record: Record, predictor: Predictor) -> Iterator[Fields]:
    """A tag for each space-separated token: BAD if it overlaps a rejected word, however the model cut it."""
    tokens, bad_words = list(_TOKEN.finditer(_text(record))), _bad_words(record)
    for index, token in enumerate(tokens):
        is_bad = any(_overlaps(word, *token.span()) for word in bad_words)
        yield "MT", record["id"], index, token[0], "BAD" if is_bad else "OK"
    all_missing = any(finding["kind"] == "empty" for finding in record["findings"])
    yield "MT", record["id"], len(tokens), _END_TOKEN, "BAD" if all_missing else "OK"


def _error_spans(record: Record, predictor: Predictor) -> Iterator[Fields]:
    """A span for each run of neighbouring rejected words that have the same severity."""
    text = _text(record)
    starts: list[int] = []
    ends: list[int] = []
    severities: list[str] = []
    for word in _bad_words(record):
        severity = "major" if _is_major(word, record, predictor) else "minor"
        if severities and severities[-1] == severity and not text[ends[-1] : word["start"]].strip():
            ends[-1] = word["end"]
        else:
            starts.append(word["start"])
            ends.append(word["end"])
            severities.append(severity)
    columns = starts or [-1], ends or [-1], severities or ["no-error"]
    yield (
        record["id"],
        text.translate(_SEPARATORS_AS_SPACES),
        *(" ".join(map(str, column)) for column in columns),
    )


def _is_major(word: Record, record: Record, predictor: Predictor) -> bool:
    """Whether a rejected word is in a critical finding, or under half the threshold, as in highlighting."""
    if predictor.calibration and word["p_correct"] < predictor.ok_above / 2:
        return True
    return any(
        finding["critical"] and _overlaps(finding, word["start"], word["end"])
        for finding in record["findings"]
    )


class _Subtask(NamedTuple):
    folder: str
    level: str  # that the model must have
    lines: Callable[[Record, Predictor], Iterator[Fields]]


_SUBTASKS = (
    _Subtask("sentences", "sentence", _sentence_score),
    _Subtask("words", "word", _word_tags),
    _Subtask("spans", "word", _error_spans),
)


class Submission:
    """The open files of a submission. `open_submission` makes one."""

    def __init__(self, model: Model, streams: Mapping[_Subtask, IO[bytes]]) -> None:
        self._model = model
        self._streams = streams

    def add(self, records: pa.RecordBatch, pair: str) -> None:
        """Write the lines of scored records of a language pair, such as `en-de`.

        A record's `id` is its segment number. Only first hypotheses are written.
        """
        for record in records.filter(pc.equal(records["rank"], 0)).to_pylist():
            predictors = self._model.heads[record["head"]].predictors
            for subtask, stream in self._streams.items():
                for fields in subtask.lines(record, predictors[subtask.level]):
                    stream.write("\t".join(map(str, (pair, _METHOD, *fields))).encode() + b"\n")


def pair_name(languages: Languages) -> str:
    """The tasks' name for a language pair: `en-zh` for `en-US` into `zh-Hans`."""
    if not (languages.source and languages.target):
        raise InputError(
            "A submission names its language pair. Give --source-language and --target-language."
        )
    return "-".join(re.split("[-_]", tag)[0].lower() for tag in (languages.source, languages.target))


def has_subtask(model: Model) -> bool:
    """Whether the model has a level that the tasks ask for. They have none for source words."""
    return any(subtask.level in model.richest.predictors for subtask in _SUBTASKS)


@contextmanager
def open_submission(folder: File, model: Model, model_folder: File) -> Iterator[Submission]:
    """Open a new folder with `sentences/`, `words/` and `spans/predictions.txt`, as the model's levels allow.

    The folder appears only if the block ends well. `model_folder` is where the model is saved.
    """
    if not has_subtask(model):
        raise InputError("A submission has sentence scores or word tags, and this model gives neither.")
    check_new_folder(folder)
    header = _header(model, Path(model_folder))
    with atomic_path(folder) as temporary, ExitStack() as stack:
        streams: dict[_Subtask, IO[bytes]] = {}
        for subtask in _SUBTASKS:
            if subtask.level in model.richest.predictors:
                path = temporary / subtask.folder / "predictions.txt"
                path.parent.mkdir(parents=True)
                streams[subtask] = stack.enter_context(path.open("wb"))
                streams[subtask].write(header)
        yield Submission(model, streams)


def model_size(model: Model, folder: Path) -> tuple[int, int]:
    """Return a saved model's bytes on disk and its number of parameters, without a pretrained encoder's."""
    weights = [part.scorer.to_arrays() for part in model.richest.parts.values()]
    weights += [network.weights] if (network := model.resources.network) else []
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return size, sum(array.size for arrays in weights for array in arrays.values())


def _header(model: Model, model_folder: Path) -> bytes:
    size, parameters = model_size(model, model_folder)
    return f"{size}\n{parameters}\n1\n".encode()
