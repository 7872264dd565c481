"""The segments of a localisation file, and the blocks of lists that they become."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from cemt.corpus.languages import Languages
from cemt.corpus.lists import Lists
from cemt.files import reading

# Where a translation stands in its file. All but its first two fields are as in `Segment`.
PLACE = pa.struct(
    {
        "file": pa.string(),
        "segment": pa.string(),
        "start": pa.int64(),
        "end": pa.int64(),
        "part": pa.int64(),
        "status": pa.int8(),
        "passed": pa.bool_(),
        "optional": pa.string(),
    }
)


class Status(IntEnum):
    """What a file says of a segment's review, from the furthest on."""

    CONFIRMED = 0
    UNSTATED = 1
    WAITING = 2


class Segment(NamedTuple):
    """A source with its translation. A unit, which has the key, may hold several: sentences, or plurals."""

    source: str
    text: str  # empty if it is not translated
    key: str | None
    name: str | None  # what tells it from the unit's other segments, if there are any
    document: str | None
    languages: Languages
    line: int
    start: int  # of the unit, in whatever the format's writer counts
    end: int
    part: int  # its index in the unit
    status: Status = Status.UNSTATED
    passed: bool = False  # whether a model let it pass in an earlier run, and nobody has signed it off
    optional: str | None = None  # placeholders that it may have or lack, with spaces between them


def in_lists(segments: Iterable[Segment], file: str) -> Iterator[Lists]:
    """Gather segments into blocks, each in one pair of languages. Those without any text are left out."""
    # The fields of a block's segments, in turn. So many tuples would keep the garbage collector busy.
    values: list[Any] = []
    size, languages = 0, None
    for segment in segments:
        if not (segment.source.strip() or segment.text.strip()):
            continue
        if values and (size >= reading.BLOCK_CHARACTERS or segment.languages is not languages):
            yield _lists(values, file)
            values, size = [], 0
        values += segment
        size, languages = size + len(segment.text) + len(segment.source) // 8 + 1, segment.languages
    if values:
        yield _lists(values, file)


def _lists(values: list[Any], file: str) -> Lists:
    columns = {name: values[index :: len(Segment._fields)] for index, name in enumerate(Segment._fields)}
    texts = pa.array(columns["text"], pa.string())
    columns |= {"file": [file] * len(texts), "segment": columns["name"]}
    lists = Lists(file, np.array(columns["line"]), np.arange(len(texts) + 1), texts)
    lists.sources = pa.array(columns["source"], pa.string())
    lists.keys = pa.array([orjson.dumps(key) if key else None for key in columns["key"]], pa.string())
    lists.documents = pa.array(columns["document"], pa.string())
    lists.languages = columns["languages"][0]
    lists.places = places_of({name: columns[name] for name in PLACE.names})
    return lists


def places_of(columns: dict[str, Iterable]) -> pa.StructArray:
    """Make an array of `PLACE`s from the values of each field."""
    return pa.StructArray.from_arrays(
        [pa.array(columns[part.name], part.type) for part in PLACE], fields=PLACE
    )
