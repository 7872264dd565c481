"""The formats of hypothesis files. A reader turns blocks of lines into blocks of whole lists."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.jsonl import read_jsonl
from cemt.corpus.formats.moses import read_moses
from cemt.corpus.formats.plain import read_plain
from cemt.corpus.lists import Lists
from cemt.errors import InputError

Reader = Callable[[Iterator[pa.Array], str], Iterator[Lists]]

FORMATS: dict[str, Reader] = {
    "moses": read_moses,
    "cdec": read_moses,
    "joshua": read_moses,
    "plain": read_plain,
    "jsonl": read_jsonl,
}


def recognise(blocks: Iterator[pa.Array], file: str) -> tuple[str, Iterator[pa.Array]]:
    """The format that the start of a file shows, and the blocks again."""
    lines = next(blocks, None)
    if lines is None:
        return "plain", blocks
    filled = pc.index(pc.match_substring_regex(lines, r"\S"), True).as_py()
    first = lines[max(filled, 0)].as_py()
    if re.match(r'\s*\{\s*("|$)', first):
        name = "jsonl"
    elif re.match(r"\s*\d+\s*\|\|\|", first):
        name = "moses"
    elif "|||" in first:
        message = (
            "this has `|||` but starts with no id. If the file is one translation a line, "
            "give --format plain (data.format=plain in training)."
        )
        raise InputError.at(file, filled + 1, message)
    else:
        name = "plain"
    return name, chain([lines], blocks)
