"""Numbers, tags and placeholders that differ from the source's."""

import numpy as np

from cemt.features.context import Context
from cemt.features.mismatches import markup, numbers
from cemt.features.registry import Columns, family


@family(
    "sentence",
    "source_target",
    {
        "numbers_missing": "log(1 + how many of the source's runs of digits it lacks)",
        "numbers_extra": "log(1 + how many runs of digits it has beyond the source's)",
        "markup_missing": "log(1 + how many of the source's tags and placeholders it lacks)",
        "markup_extra": "log(1 + how many tags and placeholders it has beyond the source's)",
    },
)
def mismatches(context: Context) -> Columns:
    return {
        "numbers_missing": np.log1p(numbers(context).missing),
        "numbers_extra": np.log1p(numbers(context).extra),
        "markup_missing": np.log1p(markup(context).missing),
        "markup_extra": np.log1p(markup(context).extra),
    }
