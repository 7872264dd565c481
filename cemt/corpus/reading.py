"""Streaming a system's output, its source and its references into batches."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.console import warn
from cemt.corpus.batch import Batch
from cemt.corpus.folders import members
from cemt.corpus.formats import FORMATS
from cemt.corpus.formats.format import Format
from cemt.corpus.formats.input import IF_PLAIN, Input, option
from cemt.corpus.formats.plain import plain_lists
from cemt.corpus.formats.recognition import recognise
from cemt.corpus.formats.wmt_words import remove_eos
from cemt.corpus.lines import Lines, in_step, interleave, mark_last, out_of_step
from cemt.corpus.lists import Lists
from cemt.corpus.opening import Files, Notify, format_of, is_localisation, open_file, open_hypotheses
from cemt.corpus.reviewed import Review
from cemt.corpus.subwords import merge, merge_if_marked, restore, subwords_of
from cemt.corpus.swaps import check_references
from cemt.corpus.tokens import Tokenizer
from cemt.errors import InputError
from cemt.files.paths import name_of

_MAX_PAIRS = 50_000_000  # of words or hypotheses that features compare, in a batch
ALL_IDS = range(sys.maxsize)
NO_REFERENCES = (
    "Give --references (in training, data.SPLIT.references), `references` in JSON Lines, "
    "or a `reference` column in a table."
)


def read_batches(
    files: Files, tokenizer: Tokenizer, *, labelled: bool = False, notify: Notify = warn, ids: range = ALL_IDS
) -> Iterator[Batch]:
    """Read batches of whole lists, in order. If `labelled`, every list must have a reference.

    A block of lists that has none of the `ids` is skipped, except for the first, by which inputs are checked.
    """
    # Files that end out of step fail before the last batch.
    for first_id, lists in numbered((lists for lists, _ in mark_last(read_lists(files, notify))), ids.stop):
        if first_id and first_id + len(lists) <= ids.start:
            continue
        unreferenced = (
            0 if lists.references is None else pc.index(pc.list_value_length(lists.references), 0).as_py()
        )
        if not labelled:
            lists.references = None
        elif "references" in lists.label_errors:
            raise InputError(lists.label_errors["references"])
        elif unreferenced >= 0:
            raise lists.error(lists.offsets[unreferenced], f"this has no reference. {NO_REFERENCES}")
        yield from check_and_split(Batch.of(lists, tokenizer, first_id), files)


def numbered(blocks: Iterable[Lists], stop: int) -> Iterator[tuple[int, Lists]]:
    """Yield each block of lists with the id of its first, until the id `stop` is reached."""
    first_id = 0
    for lists in blocks:
        yield first_id, lists
        if (first_id := first_id + len(lists)) >= stop:
            return


def check_and_split(batch: Batch, files: Files) -> list[Batch]:
    """Check a batch for swapped files, cut its lists to `files.top`, and split it if it is too much work.

    Features compare each word with each source word and each hypothesis with each other, a batch at a time.
    """
    if files.swap_check:
        check_references(batch, name_of(files.hypotheses))
    batch = batch.top(files.top)
    pairs = batch.lists.lengths**2 + batch.word_pairs
    boundaries = np.flatnonzero(np.diff(pairs.cumsum() // _MAX_PAIRS)) + 1
    return list(map(batch.take, np.split(np.arange(len(batch)), boundaries))) if len(boundaries) else [batch]


def read_lists(files: Files, notify: Notify = warn) -> Iterator[Lists]:
    """Read blocks of whole lists as text, in order, with their sources and references.

    The text is as the files have it, unless it is a decoder's or `files.subwords` names its pieces.
    """
    inputs, format = open_hypotheses(files, notify)
    beside = [
        open_file(files, file, notify) if format.annotate else Input(file, files.encoding, files.systems)
        for file in files.beside
    ]
    if format.annotate:
        lists = None
        for lists in _read_localisation(files, inputs, beside, notify):
            yield lists
        if lists is None:
            notify(f"{name_of(files.hypotheses)} has nothing to translate.")
        return
    if not files.format and (misplaced := next(filter(is_localisation, beside), None)):
        raise InputError(
            f"{misplaced.name} holds translations with their source. Give it as the hypotheses, "
            "or as the references of the machine's version of it."
        )
    if format.one_a_line and not files.format:
        for file in beside:
            _check_plain(file, inputs[0].name)
    keeps_text = not format.preprocessed and not files.subwords
    if keeps_text:
        for file in [*inputs, *beside] if format.one_a_line else beside:
            _check_no_pieces(pa.array(file.head, pa.string()), file.name)
    others = [Lines(file.blocks, file.name) for file in beside]
    if format.one_a_line and (files.other_systems or (files.nbest or 1) == 1):
        joined = _join_plain(inputs, others)
    else:
        joined = _join_lists(format.read(inputs[0]), inputs[0].name, others)
    for index, (lists, columns) in enumerate(joined):
        if keeps_text and not format.one_a_line and index == 0:
            for texts in lists.texts, lists.sources, lists.references and lists.references.flatten():
                _check_no_pieces(texts, lists.file)
        if format.ends_in_eos:
            remove_eos(lists)
        _add_lines(lists, columns, files)
        _merge_pieces(lists, format, files.subwords)
        yield lists


def _add_lines(lists: Lists, columns: list[pa.Array], files: Files) -> None:
    """Give lists the lines of the files beside them: the source, if there is one, and then the references."""
    if files.source:
        lists.replace_sources(columns.pop(0))
    if columns:
        lists.references = interleave(columns)
        lists.label_errors.pop("references", None)


def _read_localisation(
    files: Files, inputs: list[Input], beside: list[Input], notify: Notify
) -> Iterator[Lists]:
    """Read localisation files in turn. References are lines, or the same files after their review."""

    def read(file: Input) -> Iterator[Lists]:
        for lists in format_of(files, file).read(file):
            lists.cells = lists.cells if len(inputs) == 1 else None
            yield lists

    if files.source and is_localisation(beside[0]):
        raise InputError(f"{inputs[0].name} brings its own source. Leave out {beside[0].name}.")
    if files.subwords not in (None, "none"):
        raise InputError(
            f"{inputs[0].name} is a localisation file, which is read as it stands. "
            f"Leave out {option('subwords', files.subwords)}."
        )
    if not any(map(is_localisation, beside)):
        others = [Lines(file.blocks, file.name) for file in beside]
        for lists, columns in _join_lists(chain.from_iterable(map(read, inputs)), inputs[0].name, others):
            _add_lines(lists, columns, files)
            yield lists
        return
    if len(beside) > 1 or files.other_systems:
        raise InputError(
            "Give one file or folder of machine translations, and one of their reviewed versions."
        )
    reviewed, review = members(files.references[0]), Review()
    for name, file in zip(members(files.hypotheses), inputs, strict=True):
        path = reviewed.get(name) or reviewed.get(Path(Path(file.path).name))
        version = beside[0] if path == beside[0].path else path and open_file(files, path, notify)
        yield from review.join(read(file), recognise(version).read(version) if version else ())
    review.finish(name_of(files.hypotheses), beside[0].name, notify)


def _merge_pieces(lists: Lists, format: Format, subwords: str | None) -> None:
    if format.preprocessed and lists.linked and not subwords:
        lists.texts = restore(lists.texts)  # The links count cemt's words in the source as it stands.
    elif format.preprocessed:
        lists.merge(partial(restore, kind=subwords))
    elif subwords:
        lists.merge(partial(merge, kind=subwords), partial(merge_if_marked, kind=subwords))


def _check_no_pieces(texts: pa.Array | None, name: str) -> None:
    if texts and (kind := subwords_of(texts)) != "none":
        raise InputError(
            f"The text of {name} is in subword pieces. To merge them, give {option('subwords', kind)}. "
            "To judge it as it is, give --subwords none."
        )


def _check_plain(file: Input, hypotheses: str) -> None:
    """Refuse a source or references that look like a system's output, beside plain hypotheses."""
    format = FORMATS["plain"]
    with suppress(InputError):
        format = recognise(file)
    if not format.one_a_line:
        raise InputError(
            f"{file.name} is in the format {format.name}, and {hypotheses} has one sentence a line. "
            f"Are they swapped? {IF_PLAIN}"
        )


Joined = Iterator[tuple[Lists, list[pa.Array]]]


def _join_plain(systems: list[Input], others: list[Lines]) -> Joined:
    """Yield blocks of plain hypotheses with the lines of the other files, dropping final blank lines.

    In a file that is given alone, such a line may be an empty translation, and is kept.
    """
    line = 1
    count = len(systems)
    alone = len(systems) + len(others) == 1
    for columns in in_step([*(Lines(file.blocks, file.name, exact=alone) for file in systems), *others]):
        yield plain_lists(columns[:count], systems[0].name, line), columns[count:]
        line += len(columns[0])


def _join_lists(blocks: Iterator[Lists], name: str, others: list[Lines]) -> Joined:
    """Yield each block of lists with a line of each other file for each list."""
    sentences = 0
    for lists in blocks:
        columns = [other.take(len(lists)) for other in others]
        for other, column in zip(others, columns, strict=True):
            if len(column) < len(lists):
                problem = (
                    f"this is sentence {other.taken + 1:,}, but {other.name} has only {other.taken:,} lines"
                )
                raise out_of_step(name, lists.lines[lists.offsets[len(column)]], problem)
        sentences += len(lists)
        yield lists, columns
    for other in others:
        other.expect_end(name, sentences)
