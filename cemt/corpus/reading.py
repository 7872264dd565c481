"""Streaming a system's output, its source and its references into batches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import tee

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.batch import Batch
from cemt.corpus.formats import FORMATS, recognise
from cemt.corpus.lines import Lines, in_step, mark_last, out_of_step
from cemt.corpus.lists import Lists
from cemt.corpus.tokens import Tokenizer
from cemt.errors import InputError
from cemt.files import File, name_of, read_lines


@dataclass(frozen=True)
class Files:
    """Where N-best lists are, and how to read them.

    A source or references given here replace those in JSON Lines.
    """

    hypotheses: File
    source: File | None = None
    references: tuple[File, ...] = ()
    format: str | None = None  # None recognises it
    encoding: str = "utf-8"
    top: int | None = None  # how many hypotheses of each list to keep

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise InputError(f"The format must be one of {', '.join(FORMATS)}, not {self.format!r}.")
        if self.paths.count("-") > 1:
            raise InputError("Only one file can be standard input. Give the others by name.")

    @property
    def paths(self) -> list[File]:
        return [self.hypotheses, *([self.source] if self.source else []), *self.references]


def read_batches(files: Files, tokenizer: Tokenizer, *, labelled: bool | None = False) -> Iterator[Batch]:
    """Batches of whole lists, in order.

    If `labelled`, references are read, and every list must have one. None leaves that to the first list.
    """
    sentences = 0
    for lists, _ in mark_last(_read_lists(files)):  # Files that end out of step fail before the last batch.
        bare = 0 if lists.references is None else pc.index(pc.list_value_length(lists.references), 0).as_py()
        labelled = bare != 0 if labelled is None else labelled
        if not labelled:
            lists.references = None
        elif bare >= 0:
            message = (
                "this has no reference. Give --references (in training, data.SPLIT.references), "
                "or `references` in JSON Lines."
            )
            raise lists.error(lists.offsets[bare], message)
        yield Batch.of(lists, tokenizer, sentences).top(files.top)
        sentences += len(lists)


def _read_lists(files: Files) -> Iterator[Lists]:
    name, blocks = name_of(files.hypotheses), read_lines(files.hypotheses, files.encoding)
    kind, blocks = (files.format, blocks) if files.format else recognise(blocks, name)
    others = [Lines.open(file, files.encoding) for file in files.paths[1:]]
    for lists, columns in (_plain if kind == "plain" else _listed)(kind, blocks, name, others):
        if files.source:
            lists.sources = columns.pop(0)
        if columns:
            by_list = np.arange(len(lists) * len(columns)).reshape(len(columns), -1).T.ravel()
            lists.references = pa.ListArray.from_arrays(
                np.arange(len(lists) + 1) * len(columns), pa.concat_arrays(columns).take(by_list)
            )
        yield lists


Joined = Iterator[tuple[Lists, list[pa.Array]]]


def _plain(kind: str, blocks: Iterator[pa.Array], name: str, others: list[Lines]) -> Joined:
    """Plain hypotheses are one more one-a-line file, and may end in empty lines as the others may."""
    ours, theirs = tee(in_step([Lines(blocks, name), *others]))
    return zip(
        FORMATS[kind]((block[0] for block in ours), name), (block[1:] for block in theirs), strict=True
    )


def _listed(kind: str, blocks: Iterator[pa.Array], name: str, others: list[Lines]) -> Joined:
    sentences = 0
    for lists in FORMATS[kind](blocks, name):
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
