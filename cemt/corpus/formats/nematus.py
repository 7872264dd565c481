"""Nematus. Its score is a cost with Theano and a log-probability with TensorFlow, so the sign tells which.

id ||| text ||| score [||| the probabilities of the pieces and the end]
"""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from cemt.corpus.formats.fields import NUMBER, by_id, field, head_fields, numbers, set_logprobs, split_fields
from cemt.corpus.formats.input import Input, option
from cemt.corpus.lists import Lists
from cemt.errors import InputError


def is_nematus(file: Input) -> bool:
    """Whether the first lines have one bare score, which reads as a cost or a log-probability."""
    rows = head_fields(file)
    if not rows or not all(
        len(row) in (3, 4) and row[0].isdigit() and re.fullmatch(NUMBER, row[2]) for row in rows
    ):
        return False
    if len(rows[0]) == 4:
        return any(re.fullmatch(r"[\d.e-]+( [\d.e-]+)+", row[-1]) for row in rows)
    scores = [float(row[2]) for row in rows]
    if max(scores) <= 0 or min(scores) < 0:
        return max(scores) <= 0
    steps = {np.sign(float(b[2]) - float(a[2])) for a, b in pairwise(rows) if a[0] == b[0]} - {0}
    if len(steps) != 1:
        raise InputError(
            f"The order of {file.name} does not show whether a lower score is better. If they are costs, "
            f"give {option('format', 'nematus')}. If not, give {option('format', 'moses')}."
        )
    return steps == {1}


def read_nematus(file: Input) -> Iterator[Lists]:
    """Read Nematus' N-best lists. Costs become negative totals."""
    for block, offsets in by_id(file):
        rows = split_fields(block, file, 3, "id ||| text ||| score")
        lists = Lists(file.name, block.lines, offsets, field(rows, 1))
        lists.totals = -np.abs(numbers(field(rows, 2), "score", lists))
        if len(rows[0]) > 3:
            set_logprobs(lists, field(rows, 3), scale=None)
        yield lists
