"""Checking that translations go from a model's source language into its target language."""

import numpy as np

from cemt.corpus import Batch, Vocabulary
from cemt.corpus.swaps import check_languages
from cemt.resources.bundle import Resources
from cemt.resources.kneser_ney import UNKNOWN


def check_direction(batch: Batch, resources: Resources, name: str = "the input") -> None:
    """Raise InputError if the language models show that the batch's two languages are swapped."""
    source, target = resources.source_lm, resources.target_lm
    if source is None or target is None:
        return

    def target_log_odds(words: Vocabulary) -> np.ndarray:
        """Return each word's log10 odds of being in the target language, from -1 to 1; 0 if it is unknown."""
        target_ids, source_ids = target.ids(words), source.ids(words)
        in_target, in_source = target_ids != UNKNOWN, source_ids != UNKNOWN
        odds = np.clip(target.logprobs[target_ids] - source.logprobs[source_ids], -1, 1)
        return np.where(in_target & in_source, odds, np.subtract(in_target, in_source, dtype=np.float32))

    check_languages(batch, target_log_odds, name)
