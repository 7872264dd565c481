"""The word model's probabilities, as inputs of the sentence model.

Words are many more than sentences, so the word model has learned what the sentence model alone cannot.
"""

import numpy as np

from cemt.features.registry import Columns
from cemt.ops import Ragged

POOLED = {
    "words_mean": "the word model's mean probability",
    "words_least": "the word model's lowest probability",
    "words_pairs": "the mean product of neighbouring words' probabilities",
    "words_doubtful": "the share of the words whose probability is under 0.5",
    "words_sure": "the share of the words whose probability is over 0.8",
}


def pool(words: Ragged, probabilities: np.ndarray) -> Columns:
    """Return the `POOLED` statistics of each hypothesis' word probabilities."""
    values = (
        words.mean(probabilities),
        words.min(probabilities),
        words.mean(probabilities * words.previous(probabilities, 1)),
        words.mean(probabilities < 0.5),
        words.mean(probabilities > 0.8),
    )
    return {name: column.astype(np.float32) for name, column in zip(POOLED, values, strict=True)}
