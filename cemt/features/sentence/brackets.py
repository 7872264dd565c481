"""Brackets and quotation marks."""

import numpy as np

from cemt.features.brackets import match, target_matching
from cemt.features.context import Context
from cemt.features.registry import Columns, family

_UNMATCHED = {
    "unmatched_brackets": "log(1 + the number of brackets with no partner)",
    "unmatched_quotes": "log(1 + the number of quotation marks with no partner)",
}
_DIFFERENCES = {
    "bracket_difference": "log(1 + how many more or fewer brackets it has than the source)",
    "quote_difference": "log(1 + how many more or fewer quotation marks it has than the source)",
}


@family("sentence", "target", _UNMATCHED)
def brackets(context: Context) -> Columns:
    return dict(zip(_UNMATCHED, np.log1p(target_matching(context).unmatched), strict=True))


@family("sentence", "source_target", _DIFFERENCES)
def brackets_and_source(context: Context) -> Columns:
    source = match(context, context.source).counts[:, context.batch.lists.rows]
    return dict(zip(_DIFFERENCES, np.log1p(np.abs(target_matching(context).counts - source)), strict=True))
