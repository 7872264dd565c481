"""OpenNMT-py: the same number of lines for each source.

text [||| alignment] [<TAB> score]
"""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from cemt.corpus.formats.fields import field, numbers, set_attention, split_fields
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.order import in_equal_lists
from cemt.corpus.lists import Lists

_SCORED = r"\t(-\d+\.\d+|-\d[\d.]*e-\d+|0\.0)\s*$"


def is_opennmt(file: Input) -> bool:
    """Whether each of the first lines ends in a tab and a log-probability."""
    lines = [line for line in file.head if line.strip()]
    return bool(lines) and all(line.count("\t") == 1 and re.search(_SCORED, line) for line in lines)


def read_opennmt(file: Input) -> Iterator[Lists]:
    """Read OpenNMT-py's output, with its scores and alignments if it has them."""
    scored, aligned = file.shows("\t"), file.shows(r"\|\|\|")
    # Without a score, an empty translation is an empty line.
    for block, offsets in in_equal_lists(file, pattern=r"\S" if scored or aligned else ""):
        lists = Lists(file.name, block.lines, offsets, block.texts)
        if scored:
            rows = pc.split_pattern(block.texts, "\t", max_splits=1, reverse=True)
            if (unscored := pc.index(pc.list_value_length(rows), 1).as_py()) >= 0:
                raise lists.error(unscored, "there is no tab before a score. Mend the line if it is cut off.")
            lists.texts = field(rows, 0)
            lists.totals = numbers(field(rows, 1), "score", lists)
        if aligned:
            rows = split_fields(block._replace(texts=lists.texts), file, 2, "text ||| alignment")
            lists.texts = field(rows, 0)
            set_attention(lists, field(rows, 1), ends=False)
        yield lists
