"""Detecting that the source and the hypotheses were given in each other's place.

One odd sentence proves nothing, so most of several sentences must show it. A line that is the same on both
sides, such as a name, is no evidence.
"""

from collections.abc import Callable

import numpy as np

from cemt.corpus.batch import Batch, Label
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.hashing import pair
from cemt.ops.ragged import Ragged

SWAPPED = "Are the source and the hypotheses swapped?"
MIN_SENTENCES, _MAX_SENTENCES = 3, 300  # that are looked at, at even steps through a file's first batch
_SHARE = 0.7  # of the sentences that must show a swap
_CLEAR = 0.25  # a sentence's mean leaning, and the share of a reference's words that shows its language


def _sample(batch: Batch) -> tuple[np.ndarray, Ragged, Ragged] | None:
    """Some lists of a file's first batch, with the words of their sources and first hypotheses."""
    if len(batch) < MIN_SENTENCES or batch.source is None or batch.ids[0]:
        return None
    lists = np.arange(0, len(batch), -(-len(batch) // _MAX_SENTENCES))
    return lists, batch.source.take(lists), batch.hypotheses.take(batch.list_offsets[lists])


def _overlap(words: Ragged, others: Ragged) -> np.ndarray:
    """For each sentence, the share of its words that the same sentence of the others has."""
    return words.mean(np.isin(pair(words.rows, words.tokens), pair(others.rows, others.tokens)))


def _mostly(looks_swapped: np.ndarray, informative: np.ndarray) -> bool:
    return bool(informative.sum() >= MIN_SENTENCES and looks_swapped[informative].mean() > _SHARE)


def check_languages(batch: Batch, leanings: Callable[[Vocabulary], np.ndarray], name: str) -> None:
    """Raise an error if the sources are in the target language and the hypotheses in the source language.

    `leanings` gives up to 1 to a word of the target language, and down to -1 to one of the source language.
    """
    if not (sample := _sample(batch)):
        return
    _, sources, hypotheses = sample
    by_word = leanings(batch.vocabulary)
    source, hypothesis = (side.mean(by_word[side.tokens]) for side in (sources, hypotheses))
    informative = (hypotheses.lengths > 0) & (_overlap(hypotheses, sources) < 1)
    if _mostly((source > _CLEAR) & (hypothesis < -_CLEAR), informative):
        raise InputError(
            f"The hypotheses of {name} are in the source language of the model or the bitext, "
            f"and their sources in its target language. {SWAPPED}"
        )


def check_references(batch: Batch, name: str) -> None:
    """Raise an error if the references share far more words with the sources than with the hypotheses.

    A reference that copies its source is no evidence.
    """
    if batch.references is None or batch.reference_offsets is None or not (sample := _sample(batch)):
        return
    lists, sources, hypotheses = sample
    references = batch.references.take(batch.reference_offsets[lists])
    is_alphabetic = np.array(list(map(str.isalpha, batch.vocabulary)), bool)
    references = references.filter(is_alphabetic[references.tokens])
    source, hypothesis = _overlap(references, sources), _overlap(references, hypotheses)
    informative = (references.lengths > 0) & (source < 1)
    informative &= batch.has(Label.REFERENCE)[batch.list_offsets[lists]]
    if _mostly(source > hypothesis, informative):
        shares = source[informative].mean(), hypothesis[informative].mean()
        if shares[0] > max(_CLEAR, 3 * shares[1]):
            raise InputError(
                f"The references have {shares[0]:.0%} of their words from the source, and {shares[1]:.0%} "
                f"from the hypotheses of {name}. {SWAPPED} "
                "If not, give --no-swap-check (data.swap_check=false in training)."
            )
