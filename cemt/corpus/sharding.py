"""Dividing an input's sentences among several jobs, as `--shard K/N` does."""

import re
from dataclasses import dataclass

from cemt.corpus.opening import Files
from cemt.corpus.reading import ALL_IDS, read_lists
from cemt.errors import InputError
from cemt.files.paths import is_stream, name_of


@dataclass(frozen=True)
class InputShard:
    """One of `count` runs of consecutive sentences, equal in size to within one. `index` is from 0."""

    index: int
    count: int

    @classmethod
    def parse(cls, text: str) -> "InputShard":
        """Read a shard that is written as `K/N`."""
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or int(match[1]) >= int(match[2]):
            raise InputError(f"--shard takes K/N, with K from 0 to N - 1, as in 0/4, not {text!r}.")
        return cls(int(match[1]), int(match[2]))


def sentence_ids(files: Files, shard: InputShard | None) -> range:
    """Return the ids of a shard's sentences, or a range of every possible id if there is no shard.

    All of the input is read to count them, so files that are out of step fail in every shard.
    """
    if shard is None:
        return ALL_IDS
    if stream := next(filter(is_stream, files.paths), None):
        raise InputError(f"--shard reads its input twice, and {name_of(stream)} is a stream. Give a file.")
    total = sum(map(len, read_lists(files, lambda warning: None)))
    # Rounding up gives the first shard a sentence, and so the header of a table.
    return range(*(-(-index * total // shard.count) for index in (shard.index, shard.index + 1)))
