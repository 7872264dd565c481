"""Where a word's hypothesis stands. Agreement within a short list means less than within a long one."""

import numpy as np

from cemt.features.context import Context
from cemt.features.registry import Columns, family


@family(
    "word",
    "target",
    {"list_size": "the log of the number of hypotheses", "list_rank": "log(1 + its hypothesis' rank)"},
    needs=["list"],
)
def list_shape(context: Context) -> Columns:
    batch = context.batch
    return {
        "list_size": batch.list_words.spread(np.log(batch.lists.lengths, dtype=np.float32)),
        "list_rank": batch.hypotheses.spread(np.log1p(batch.lists.positions, dtype=np.float32)),
    }
