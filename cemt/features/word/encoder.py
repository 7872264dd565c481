"""Whether a pretrained encoder finds a counterpart of a word in the source."""

import numpy as np

from cemt.features.context import Context
from cemt.features.encoded import encoded
from cemt.features.registry import Columns, family


@family(
    "word",
    "source_target",
    {
        "encoder_middle": "its pieces' mean cosine with the most similar source piece, in the middle layer",
        "encoder_last": "the same in the last layer",
        "encoder_around": "the sum of encoder_last of its two neighbours, or its own for one that it lacks",
        "encoder_sentence": "the mean of encoder_last over the hypothesis",
    },
    needs=["encoder"],
)
def encoder(context: Context) -> Columns:
    words = context.batch.hypotheses
    middle, last = encoded(context)["words"].T
    before, after = words.previous(last, -1), words.next(last, -1)
    return {
        "encoder_middle": middle,
        "encoder_last": last,
        "encoder_around": np.where(before < 0, last, before) + np.where(after < 0, last, after),
        "encoder_sentence": words.spread_mean(last),
    }
