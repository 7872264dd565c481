"""One translation a line, from one system or from several."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from cemt.corpus.formats.input import Input
from cemt.corpus.formats.order import in_equal_lists
from cemt.corpus.lines import interleave
from cemt.corpus.lists import Lists, Scores
from cemt.corpus.vocabulary import Vocabulary
from cemt.ops.ragged import Ragged, offsets_of


def plain_lists(systems: Sequence[pa.Array], file: str, line: int) -> Lists:
    """Make a list for each line number, with a hypothesis from each system."""
    count, size = len(systems), len(systems[0])
    texts = systems[0] if count == 1 else interleave(systems).values
    lists = Lists(file, np.arange(line, line + size).repeat(count), np.arange(size + 1) * count, texts)
    if count > 1:
        lists.scores = system_scores(lists.offsets, [f"system_{n + 1}" for n in range(count)])
    return lists


def system_scores(offsets: np.ndarray, names: Sequence[str]) -> Scores:
    """Scores that tell the systems apart: in a list with all of them, rank n has the n-th name."""
    lists = Ragged.numbering(np.diff(offsets))
    full = lists.spread(lists.lengths == len(names))
    ids = Ragged(lists.positions[full].astype(np.int32), offsets_of(full))
    return Scores(Vocabulary(names), ids, np.ones(len(ids.tokens)))


def read_plain(file: Input) -> Iterator[Lists]:
    """Read a translation a line. With `nbest`, so many lines make a list."""
    for block, offsets in in_equal_lists(file, 1, pattern=""):
        yield Lists(file.name, block.lines, offsets, block.texts)
