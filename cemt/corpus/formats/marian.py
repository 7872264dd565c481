"""Marian. Its scores and alignments count pieces and the end of the sentence.

id ||| text [||| alignment] [||| WordScores= …] ||| F0= … ||| total
text [||| alignment] [||| WordScores= …]
"""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from cemt.corpus.formats.fields import (
    NUMBER,
    by_id,
    field,
    head_fields,
    numbers,
    set_attention,
    set_logprobs,
    split_fields,
)
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.moses import ScoreReader
from cemt.corpus.formats.order import in_equal_lists
from cemt.corpus.formats.plain import read_plain
from cemt.corpus.lists import Lists

_SCORES = "WordScores="
_ALIGNMENT = re.compile(rf"\d+-\d+( \d+-\d+)*|{NUMBER},[-\d.,e ]+")


def _is_list(fields: list[str]) -> bool:
    return len(fields) > 3 and "=" in fields[-2] and bool(re.fullmatch(NUMBER, fields[-1]))


def is_marian(file: Input) -> bool:
    """Whether the first lines have Marian's `F0=` score, its word scores or its alignments."""
    rows = head_fields(file)
    if rows and _is_list(rows[0]):
        return rows[0][0].isdigit() and rows[0][-2].startswith("F0=")
    aligned = [len(row) == 2 and _ALIGNMENT.fullmatch(row[1]) for row in rows if row[-1]]
    numbered = all(re.fullmatch(NUMBER, row[0]) for row in rows)
    return file.shows(rf"\|\|\| {_SCORES}") or (not numbered and bool(aligned) and all(aligned))


def read_marian(file: Input) -> Iterator[Lists]:
    """Read Marian's N-best lists, or its translations with one a line."""
    if not file.shows(r"\|\|\|"):
        yield from read_plain(file)
        return
    first = head_fields(file)[0]
    scores = ScoreReader()
    is_nbest = _is_list(first)
    for block, offsets in by_id(file) if is_nbest else in_equal_lists(file, 1):
        rows = split_fields(block, file, 2, "id ||| text ||| F0= score ||| total")
        lists = Lists(file.name, block.lines, offsets, field(rows, int(is_nbest)))
        for index in range(2, len(first) - 2) if is_nbest else range(1, len(first)):
            if first[index].startswith(_SCORES):
                set_logprobs(lists, pc.replace_substring(field(rows, index), _SCORES, ""))
            else:
                set_attention(lists, field(rows, index), ends=True)
        if is_nbest:
            lists.scores = scores.read(field(rows, len(first) - 2), lists)
            lists.totals = numbers(field(rows, len(first) - 1), "total", lists)
        yield lists
