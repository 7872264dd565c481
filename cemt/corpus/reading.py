"""Streaming a system's output, its source and its references into batches."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.batch import Batch
from cemt.corpus.formats import FORMATS, recognise
from cemt.corpus.formats.input import IF_PLAIN, Input
from cemt.corpus.formats.plain import plain_lists
from cemt.corpus.lines import Lines, in_step, interleave, mark_last, out_of_step
from cemt.corpus.lists import Lists
from cemt.corpus.sentences import check_one_pipe
from cemt.corpus.swaps import check_references
from cemt.corpus.tokens import Tokenizer
from cemt.errors import InputError
from cemt.files import File, name_of

_PAIRS = 50_000_000  # of words or hypotheses, in a batch


@dataclass(frozen=True)
class Files:
    """Where N-best lists are, and how to read them.

    A source or references given here replace those that the hypotheses' file holds.
    """

    hypotheses: File
    source: File | None = None
    references: tuple[File, ...] = ()
    format: str | None = None  # None recognises it
    encoding: str = "utf-8"
    top: int | None = None  # how many hypotheses of each list to keep
    nbest: int | None = None  # how many lines make a list, in formats without ids
    other_systems: tuple[File, ...] = ()  # more plain files, whose lines join those of `hypotheses` in lists

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        check_one_pipe(*self.paths)

    @property
    def systems(self) -> list[File]:
        return [self.hypotheses, *self.other_systems]

    @property
    def beside(self) -> list[File]:
        return [*([self.source] if self.source else []), *self.references]

    @property
    def paths(self) -> list[File]:
        return self.systems + self.beside


def read_batches(files: Files, tokenizer: Tokenizer, *, labelled: bool | None = False) -> Iterator[Batch]:
    """Batches of whole lists, in order.

    If `labelled`, references are read, and every list must have one. None leaves that to the first list.
    """
    sentences = 0
    for lists, _ in mark_last(read_lists(files)):  # Files that end out of step fail before the last batch.
        bare = 0 if lists.references is None else pc.index(pc.list_value_length(lists.references), 0).as_py()
        labelled = bare != 0 if labelled is None else labelled
        if not labelled:
            lists.references = None
        elif bare >= 0:
            message = (
                "this has no reference. Give --references (in training, data.SPLIT.references), "
                "`references` in JSON Lines, or a `reference` column in a table."
            )
            raise lists.error(lists.offsets[bare], message)
        yield from finished(Batch.of(lists, tokenizer, sentences), files)
        sentences += len(lists)


def finished(batch: Batch, files: Files) -> list[Batch]:
    """Checked, cut to its top, and in parts where its sentences or lists are long.

    Features compare each word with each source word and each hypothesis with each other, a batch at a time.
    """
    check_references(batch, name_of(files.hypotheses))
    batch = batch.top(files.top)
    longest = np.maximum.reduceat(batch.hypotheses.lengths, batch.list_offsets[:-1])
    pairs = batch.lists.lengths**2 + (0 if batch.source is None else longest * batch.source.lengths)
    cuts = np.flatnonzero(np.diff(pairs.cumsum() // _PAIRS)) + 1
    return list(map(batch.take, np.split(np.arange(len(batch)), cuts))) if len(cuts) else [batch]


def read_lists(files: Files) -> Iterator[Lists]:
    """Blocks of whole lists as text, in order, with their sources and references."""
    inputs = [Input(file, files.encoding, files.beside, files.nbest) for file in files.systems]
    kinds = [files.format or recognise(given) for given in inputs]
    for given, kind in zip(inputs, kinds, strict=True):
        if files.other_systems and kind != "plain":
            raise InputError(f"{given.name} is in the format {kind}, which must be given alone. {IF_PLAIN}")
    beside = [Input(file, files.encoding, (), None) for file in files.beside]
    if kinds[0] == "plain" and not files.format:
        for given in beside:
            _check_plain(given, inputs[0].name)
    others = [Lines(given.blocks, given.name) for given in beside]
    if kinds[0] == "plain" and (files.other_systems or (files.nbest or 1) == 1):
        joined = _plain(inputs, others)
    else:
        joined = _listed(FORMATS[kinds[0]][0](inputs[0]), inputs[0].name, others)
    for lists, columns in joined:
        if files.source:
            lists.sources = columns.pop(0)
        if columns:
            lists.references, lists.blank_is_missing = interleave(columns), False
        yield lists


def _check_plain(given: Input, hypotheses: str) -> None:
    """A source or references beside plain hypotheses must not be a system's output."""
    kind = "plain"
    with suppress(InputError):
        kind = recognise(given)
    if kind != "plain":
        raise InputError(
            f"{given.name} is in the format {kind}, and {hypotheses} has one sentence a line. "
            f"Are they swapped? {IF_PLAIN}"
        )


Joined = Iterator[tuple[Lists, list[pa.Array]]]


def _plain(systems: list[Input], others: list[Lines]) -> Joined:
    """Plain hypotheses are more one-a-line files, and may end in empty lines as the others may.

    In a file that is given alone, such a line may be an empty translation, and is kept.
    """
    line, count, alone = 1, len(systems), len(systems) + len(others) == 1
    for columns in in_step([*(Lines(given.blocks, given.name, exact=alone) for given in systems), *others]):
        yield plain_lists(columns[:count], systems[0].name, line), columns[count:]
        line += len(columns[0])


def _listed(blocks: Iterator[Lists], name: str, others: list[Lines]) -> Joined:
    sentences = 0
    for lists in blocks:
        columns = [other.take(len(lists)) for other in others]
        for other, column in zip(others, columns, strict=True):
            if len(column) < len(lists):
                what = (
                    f"this is sentence {other.taken + 1:,}, but {other.name} has only {other.taken:,} lines"
                )
                raise out_of_step(name, lists.lines[lists.offsets[len(column)]], what)
        sentences += len(lists)
        yield lists, columns
    for other in others:
        other.expect_end(name, sentences)
