"""Which of a model's two languages a word belongs to."""

import numpy as np

from cemt.corpus import Batch, Vocabulary
from cemt.corpus.swaps import check_languages
from cemt.resources.bundle import Resources
from cemt.resources.kneser_ney import UNKNOWN


def check_direction(batch: Batch, resources: Resources, name: str = "the input") -> None:
    """Refuse translations that go the other way than the resources do."""
    source, target = resources.source_lm, resources.target_lm
    if source is None or target is None:
        return

    def leanings(words: Vocabulary) -> np.ndarray:
        """The log10 odds of the target language, from -1 to 1; 0 for a word that neither model knows."""
        ours, theirs = target.ids(words), source.ids(words)
        known, known_there = ours != UNKNOWN, theirs != UNKNOWN
        odds = np.clip(target.logprobs[ours] - source.logprobs[theirs], -1, 1)
        return np.where(known & known_there, odds, np.subtract(known, known_there, dtype=np.float32))

    check_languages(batch, leanings, name)
