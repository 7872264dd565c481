"""Sentences from a file or from a list in memory."""

import os
from collections.abc import Iterator, Sequence

import pyarrow as pa

from cemt.corpus.lines import Lines, merged_in_step
from cemt.errors import InputError
from cemt.files.paths import File

Sentences = File | Sequence[str]  # A string or a path names a file with one sentence a line.


def lines_of(sentences: Sentences, name: str, encoding: str = "utf-8") -> Lines:
    """Open a file or a list of sentences. Errors call a list by `name`, and a file by its path."""
    if isinstance(sentences, str | os.PathLike):
        return Lines.open(sentences, encoding)
    texts = list(sentences)
    for line, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise InputError.at(
                name, line, f"this is a {type(text).__name__}. Give each sentence as a string."
            )
    try:
        return Lines(iter([pa.array(texts, pa.string())]), name, exact=True)
    except UnicodeEncodeError as error:
        raise InputError.not_unicode(error) from None


def check_one_stdin(*texts: object) -> None:
    """Raise an error if more than one of the inputs is `-`, standard input."""
    if sum(isinstance(text, str) and text == "-" for text in texts) > 1:
        raise InputError("Only one file can be standard input. Give the others by name.")


def open_all(texts: Sequence[Sentences], encoding: str) -> list[Lines]:
    """Open each text. Two lists are called the source and the target in errors."""
    check_one_stdin(*texts)
    names = ["the source", "the target"] if len(texts) == 2 else ["the text"] * len(texts)
    return [lines_of(text, name, encoding) for text, name in zip(texts, names, strict=True)]


def read_all_lines(texts: Sequence[Sentences], encoding: str) -> list[pa.Array]:
    """Read all lines of texts that must be equally long. A text that is all in subword pieces is merged."""
    blocks = [[pa.array([], pa.string())] * len(texts), *merged_in_step(open_all(texts, encoding))]
    return [pa.concat_arrays(parts) for parts in zip(*blocks, strict=True)]


def blocks_of(text: Sentences, encoding: str, *, exact: bool = True) -> tuple[Iterator[pa.Array], str]:
    """Open a text. Return its lines a block at a time, and its name for errors.

    Pieces are merged as in `read_all_lines`, and `exact` is as in `Lines`.
    """
    [lines] = open_all([text], encoding)
    lines.exact |= exact
    return (block for [block] in merged_in_step([lines])), lines.name
