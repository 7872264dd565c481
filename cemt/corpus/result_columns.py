"""The columns that cemt adds to a user's table, by which a table that it wrote is known again.

Each pattern matches a run of column names in a header in which a tab follows every name.
"""

import re

SCORE_COLUMNS = re.compile(
    r"(?<=\t)(cemt_)*head\t(cemt_)*(p_correct|score)\t((cemt_)*doubtful_source_words\t)?"
    r"((cemt_)*accept\t)?((cemt_)*findings\t)?"
)
CHECK_COLUMNS = re.compile(r"(?<=\t)(cemt_)*critical\t(cemt_)*findings\t")
# The last columns of the review page's table.
REVIEW_COLUMNS = ["source", "translation", "reference", "rating", "decision"]
FORMULA_START = r'\s*"?[=+\-@＝＋－＠]|\t'  # In the tables that cemt writes, an apostrophe goes before it.


def has_result_columns(header: str) -> bool:
    """Whether a line of tab-separated names has the columns of `cemt score` or `cemt check`."""
    return any(pattern.search(f"{header}\t") for pattern in (SCORE_COLUMNS, CHECK_COLUMNS))
