"""Making a `Format` of a plug-in's reader, which needs to know only lines, strings and `Hypothesis`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from cemt.corpus.formats.format import Format
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.jsonl import Record, RecordCollector
from cemt.corpus.lists import Hypothesis, Lists, is_list
from cemt.errors import InputError
from cemt.files import reading

LineReader = Callable[[Iterator[str]], Iterable[Any]]
LineTest = Callable[[Sequence[str]], object]


def plugin_format(name: str, read: LineReader, recognise: LineTest | None, preprocessed: bool) -> Format:
    """The format that these functions read and recognise. See `register_format` for their contract."""

    def recognises(file: Input) -> bool:
        try:
            return bool(recognise and file.shows(r"\S") and recognise(file.head))
        except (
            ValueError,
            LookupError,
        ):  # The test sees every file, and may try to parse one that is not its.
            return False

    return Format(
        name,
        lambda file: _read(file, name, read),
        recognises if recognise else None,
        preprocessed=preprocessed,
        plugin_functions=(read, recognise) if recognise else (read,),
    )


class _CountedLines:
    """A file's lines, with the number of the last one read, for messages."""

    def __init__(self, file: Input) -> None:
        self._lines = (line for block in file.blocks for line in block.to_pylist())
        self.number = self.characters = 0
        self.failed = False  # whether the file itself could not be read

    def __iter__(self) -> "_CountedLines":
        return self

    def __next__(self) -> str:
        try:
            line = next(self._lines)
        except InputError:
            self.failed = True
            raise
        self.number += 1
        self.characters += len(line)
        return line


def _read(file: Input, name: str, read: LineReader) -> Iterator[Lists]:
    lines, collector = _CountedLines(file), RecordCollector(file.name)
    try:
        for item in read(lines):
            collector.add(_as_record(item, name), max(lines.number, 1))
            if lines.characters >= reading.BLOCK_CHARACTERS:
                lines.characters = 0
                yield from collector.flush()
        yield from collector.flush()
    except (InputError, ValueError, LookupError) as error:
        if lines.failed:
            raise
        cause = f"this is not in the format {name} ({type(error).__name__}: {error})."
        raise file.error(
            max(lines.number, 1), str(error) if isinstance(error, InputError) else cause
        ) from error


def _as_record(item: Any, name: str) -> Record:
    if isinstance(item, tuple) and len(item) == 2:
        item = {"source": item[0], "hypotheses": item[1]}
    hypotheses = item.get("hypotheses") if isinstance(item, dict) else None
    if isinstance(hypotheses, str | Hypothesis):
        hypotheses = [hypotheses]
    if hypotheses is None or not is_list(hypotheses) or not len(hypotheses):
        raise InputError(
            f"the reader of the format {name} must yield `(source, hypotheses)` or a dictionary with the "
            "keys of cemt's JSON Lines, with at least one hypothesis."
        )
    return item | {"hypotheses": list(hypotheses)}
