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
    """Whether the first lines all start with a score, and some score is negative."""
    rows = head_fields(file)
    scored = all(len(row) in (2, 3) and re.fullmatch(NUMBER, row[0]) for row in rows)
    return scored and any(row[0].startswith("-") for row in rows)


def read_ctranslate2(file: Input) -> Iterator[Lists]:
    """Read CTranslate2's output. With token scores, each line is a list."""
    has_token_scores = file.shows(r"\|\|\|.*\|\|\|")
    for block, offsets in in_equal_lists(file, 1 if has_token_scores else None):
        rows = split_fields(block, file, 2, "score ||| text")
        lists = Lists(file.name, block.lines, offsets, field(rows, 1))
        lists.totals = numbers(field(rows, 0), "score", lists)
        if has_token_scores:
            lists.texts = pc.replace_substring_regex(lists.texts, " ?</s>$", "")
            set_logprobs(lists, field(rows, 2))
        yield lists
