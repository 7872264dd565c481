"""cemt JSON Lines: one object a source. Other formats in JSON are turned into its records."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from itertools import groupby
from typing import Any, cast

import numpy as np
import orjson
import pyarrow as pa

from cemt.corpus.formats.input import IF_PLAIN, Block, Input
from cemt.corpus.formats.order import Row, blocks_of
from cemt.corpus.lists import NO_NUMBER, Hypothesis, Lists, is_number, shared_fields
from cemt.errors import InputError

Record = dict[str, Any]

KNOWN_JSON = (
    'The JSON that cemt reads is its own, as in {"source": "…", "hypotheses": [{"text": "…"}]}, Sockeye\'s, '
    "and whole responses of OpenAI, Anthropic, Gemini, Ollama, DeepL and Google Translate."
)
_FIELDS = [field.name for field in fields(Hypothesis) if field.name != "alignment"]
_LABEL_FIELDS = {"rating": "ratings", "hter": "hter", "tags": "tags", "source_tags": "source_tags"}  # by key
_TAG_FIELDS = "tags", "source_tags"
_BETWEEN = re.compile(r"[][,\s]*")
_STRING = r'"(?:[^"\\]++|\\.)*+'  # without its closing quote
_JSON_START = re.compile(rf'[\[\s]*+\{{\s*{_STRING}"\s*:|\s*\[[\[\s]*+"')
_JSON_LINE = re.compile(rf'(?:[][{{}},:\s\d.eE+-]++|{_STRING}"?|true|false|null|NaN|Infinity)*+')


def read_jsonl(file: Input) -> Iterator[Lists]:
    """Read cemt's JSON Lines."""
    has_sources = file.shows(r'"source"\s*:\s*"')

    def convert(record: Record, line: int) -> Record:
        """Among other sources, a null one is blank, as a table's empty cell is."""
        is_null = has_sources and isinstance(record, dict) and record.get("source", "") is None
        return record | {"source": ""} if is_null else record

    return read_records(objects(file), file, convert, KNOWN_JSON)


def is_json(file: Input) -> bool:
    """Whether the file starts with an object or an array, and most of its first lines hold only JSON."""
    lines = [line for line in file.head if line.strip()]
    if not _JSON_START.match("\n".join(lines[:10])):
        return False
    return 2 * sum(bool(_JSON_LINE.fullmatch(line)) for line in lines) > len(lines)


def plain_advice(file: Input) -> str:
    """The advice to read the file as plain text, unless that would score raw JSON."""
    return "" if is_json(file) else f" {IF_PLAIN}"


def objects(file: Input) -> Iterator[Block]:
    """Read a file's JSON objects as text, one a row, also if they are in arrays, indented or run together."""
    first = next(filter(None, map(str.strip, file.head)), "")
    indented = first.startswith("{") and first.endswith(("{", "[", ","))
    if indented or re.match(r'\[[\[\s]*+([{"]|$)', first) or _has_several_objects(first):
        return (block for block, _ in blocks_of(_split_objects(file)))
    return file.filled()


def _has_several_objects(line: str) -> bool:
    """Whether an object follows another on the line, as when `curl` appends to a file."""
    try:
        _, end = json.JSONDecoder().raw_decode(line)
    except (ValueError, RecursionError):
        return False
    return line[end:].lstrip().startswith("{")


def _split_objects(file: Input) -> Iterator[Row]:
    text = file.joined_lines("Write one object a line, as `jq -c` does.")[:-1].decode()
    decoder = json.JSONDecoder()
    line = 1
    start = end = 0
    while (between := _BETWEEN.match(text, end)) and between.end() < len(text):
        line += text.count("\n", start, between.end())
        start = between.end()
        try:
            _, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            message = f"this is not JSON ({error.msg}). Mend it, or check that the file is whole."
            raise file.error(error.lineno, message + plain_advice(file)) from None
        except (RecursionError, ValueError):
            raise file.error(line, "this nests too deeply, or has too long a number. Mend it.") from None
        yield 0, line, text[start:end]


def read_records(
    blocks: Iterator[Block], file: Input, convert: Callable[[Record, int], Record], shape: str
) -> Iterator[Lists]:
    """Read objects as lists. `convert` turns each into a record, and `shape` tells users what it expects."""
    return read_many_records(blocks, file, lambda value, line: [convert(value, line)], shape)


def read_many_records(
    blocks: Iterator[Block], file: Input, convert: Callable[[Record, int], Iterable[Record]], shape: str
) -> Iterator[Lists]:
    """As `read_records`, where a line's object may hold any number of records."""
    collector = RecordCollector(file.name)
    for block in blocks:
        for text, line in zip(block.texts.to_pylist(), block.lines.tolist(), strict=True):
            with errors_at(file, line, shape):
                for record in convert(parse(text, shape), line):
                    collector.add(record, line)
        yield from collector.flush()


class RecordCollector:
    """Checks the records of one file, and turns them into blocks of lists."""

    def __init__(self, file_name: str) -> None:
        self._file_name = file_name
        self._has_sources: bool | None = None  # The first record decides.
        self._pending: list[tuple[Record, int]] = []

    def add(self, record: Any, line: int) -> None:
        """Check a record, and hold it until the next `flush`."""
        record = checked_record(record)
        has_source = record.get("source") is not None
        if self._has_sources not in (None, has_source):
            raise InputError("some lines have `source` and others do not. Give it for all, or for none.")
        self._has_sources = has_source
        self._pending.append((record, line))

    def flush(self) -> Iterator[Lists]:
        """The records added so far: a block for each run of them that has the same optional fields."""
        pending, self._pending = self._pending, []
        return lists_of_records(pending, self._file_name)


def lists_of_records(numbered: Iterable[tuple[Record, int]], file: str) -> Iterator[Lists]:
    """Make a block of each run of checked records, with their lines, that has the same optional fields."""
    for _, run in groupby(numbered, lambda pair: pair[0]["optional_fields"]):
        records, lines = zip(*run, strict=True)
        yield _lists(list(records), file, np.array(lines))


class _NotARecord(InputError):
    """A line is no JSON, or JSON of another layout. The file may be plain text that only starts like JSON."""


@contextmanager
def errors_at(file: Input, line: int, shape: str) -> Iterator[None]:
    """Turn whatever goes wrong with a line's object into an InputError that names the file and the line."""
    try:
        yield
    except _NotARecord as error:
        raise file.error(line, f"{error}{plain_advice(file)}") from None
    except InputError as error:
        raise file.error(line, str(error)) from None
    except KeyError as error:
        raise file.error(line, f"there is no `{error.args[0]}`. {shape}") from None
    except (TypeError, ValueError, AttributeError, IndexError):
        raise file.error(line, f"a field has the wrong type or length. {shape}") from None


def parse(text: str, shape: str) -> Any:
    """Parse one object. `shape` tells users what was expected."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        # Python writes `Infinity` and `NaN`, which JSON lacks.
        with suppress(ValueError, TypeError, RecursionError):
            record = json.loads(text)
            orjson.dumps(record)
            return record
        raise _NotARecord(f"this is not JSON ({error.msg}, at character {error.pos + 1}). {shape}") from None


def checked_record(record: Any) -> Record:
    """Check one object of JSON Lines, and make `Hypothesis` objects of its hypotheses."""
    hypotheses = record.get("hypotheses") if isinstance(record, dict) else None
    if not isinstance(hypotheses, list) or not hypotheses:
        raise _NotARecord(f"there are no `hypotheses`. {KNOWN_JSON}")
    if not isinstance(record.get("source"), str | None):
        raise InputError("`source` must be a string.")
    if isinstance(record.get("key"), float) and abs(record["key"]) > 2**53:
        raise InputError("`key` is too large a number to keep exactly. Write it as a string.")
    references = record["references"] = record.get("references") or None
    if references and not (isinstance(references, list) and all(isinstance(r, str) for r in references)):
        raise InputError("`references` must be a list of strings.")
    record["labels"] = [_labels(h) if isinstance(h, dict) else {} for h in hypotheses]
    record["hypotheses"] = [_hypothesis(h) for h in hypotheses]
    record["optional_fields"] = shared_fields(record["hypotheses"])
    return record


def _labels(hypothesis: Record) -> Record:
    """The labels in a hypothesis' object, by their field of `Lists`."""
    labels = {}
    for key, field in _LABEL_FIELDS.items():
        value = hypothesis.get(key)
        if value is None or (isinstance(value, str) and value and NO_NUMBER.match(value)):
            continue
        if field in _TAG_FIELDS:
            if not isinstance(value, str | list):
                raise InputError(f'`{key}` must be a string such as "OK BAD", or a list.')
            value = " ".join(map(str, value)) if isinstance(value, list) else value
        elif not (is_number(value) or value != value):
            raise InputError(f"`{key}` must be a number, not {value!r:.40}.")
        labels[field] = value
    return labels


def _hypothesis(value: Any) -> Hypothesis:
    if isinstance(value, dict):
        return Hypothesis(**cast(Record, {name: value.get(name) for name in _FIELDS}))
    return value if isinstance(value, Hypothesis) else Hypothesis(value)


def _lists(records: list[Record], file: str, lines: np.ndarray) -> Lists:
    lists = Lists.of([record["hypotheses"] for record in records], file, lines)
    labels = [labels for record in records for labels in record["labels"]]
    for field in set().union(*labels):
        values = [row.get(field) for row in labels]
        setattr(
            lists, field, pa.array(values, pa.string()) if field in _TAG_FIELDS else np.array(values, float)
        )
    if records[0].get("source") is not None:
        lists.sources = pa.array([record["source"] for record in records], pa.string())
    lists.references = pa.array([record["references"] or [] for record in records], pa.list_(pa.string()))
    keys = [record.get("key") for record in records]
    if any(key is not None for key in keys):
        lists.keys = pa.array([key if key is None else orjson.dumps(key) for key in keys], pa.string())
    return lists
