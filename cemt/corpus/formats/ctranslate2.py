"""CTranslate2: the same number of lines for each source. Only `score_file` writes token scores.

score ||| text [||| token scores]
"""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from cemt.corpus.formats.fields import NUMBER, field, head_fields, numbers, set_logprobs, split_fields
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.order import in_equal_lists
from cemt.corpus.lists import Lists


def is_ctranslate2(file: Input) -> bool:
    rows = head_fields(file)
    scored = all(len(row) in (2, 3) and re.fullmatch(NUMBER, row[0]) for row in rows)
    return scored and any(row[0].startswith("-") for row in rows)


def read_ctranslate2(file: Input) -> Iterator[Lists]:
    forced = file.shows(r"\|\|\|.*\|\|\|")
    for block, offsets in in_equal_lists(file, 1 if forced else None):
        rows = split_fields(block, file, 2, "score ||| text")
        lists = Lists(file.name, block.lines, offsets, field(rows, 1))
        lists.totals = numbers(field(rows, 0), "score", lists)
        if forced:
            lists.texts = pc.replace_substring_regex(lists.texts, " ?</s>$", "")
            set_logprobs(lists, field(rows, 2))
        yield lists
