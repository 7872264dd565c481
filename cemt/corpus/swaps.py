"""Telling that the source and the hypotheses were given in each other's place.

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
_LEAST, _MOST = 3, 300  # sentences that are looked at, at even steps through a file's first batch
_SHARE = 0.7
_CLEAR = 0.25  # a sentence's mean leaning, and the share of a reference's words that shows its language


def _sample(batch: Batch) -> tuple[np.ndarray, Ragged, Ragged] | None:
    """Some lists of a file's first batch, with the words of their sources and first hypotheses."""
    if len(batch) < _LEAST or batch.source is None or batch.ids[0]:
        return None
    lists = np.arange(0, len(batch), -(-len(batch) // _MOST))
    return lists, batch.source.take(lists), batch.hypotheses.take(batch.list_offsets[lists])


def _found_in(words: Ragged, others: Ragged) -> np.ndarray:
    """For each sentence, the share of its words that the same sentence of the others has."""
    return words.mean(np.isin(pair(words.rows, words.tokens), pair(others.rows, others.tokens)))


def _mostly(shown: np.ndarray, telling: np.ndarray) -> bool:
    return bool(telling.sum() >= _LEAST and shown[telling].mean() > _SHARE)


def check_languages(batch: Batch, leanings: Callable[[Vocabulary], np.ndarray], name: str) -> None:
    """`leanings` gives up to 1 to a word of the target language, and down to -1 to one of the source."""
    if not (sample := _sample(batch)):
        return
    (_, sources, hypotheses), by_word = sample, leanings(batch.vocabulary)
    source, hypothesis = (side.mean(by_word[side.tokens]) for side in (sources, hypotheses))
    telling = (hypotheses.lengths > 0) & (_found_in(hypotheses, sources) < 1)
    if _mostly((source > _CLEAR) & (hypothesis < -_CLEAR), telling):
        raise InputError(
            f"The hypotheses of {name} are in the source language of the model or the bitext, "
            f"and their sources in its target language. {SWAPPED}"
        )


def check_references(batch: Batch, name: str) -> None:
    """A reference has more words of its hypothesis than of its source, unless it copies the source."""
    if batch.references is None or batch.reference_offsets is None or not (sample := _sample(batch)):
        return
    lists, sources, hypotheses = sample
    references = batch.references.take(batch.reference_offsets[lists])
    lettered = np.array(list(map(str.isalpha, batch.vocabulary)), bool)
    references = references.filter(lettered[references.tokens])
    source, hypothesis = _found_in(references, sources), _found_in(references, hypotheses)
    telling = (references.lengths > 0) & (source < 1)
    telling &= batch.has(Label.REFERENCE)[batch.list_offsets[lists]]
    if _mostly(source > hypothesis, telling):
        shares = source[telling].mean(), hypothesis[telling].mean()
        if shares[0] > max(_CLEAR, 3 * shares[1]):
            raise InputError(
                f"The references have {shares[0]:.0%} of their words from the source, and {shares[1]:.0%} "
                f"from the hypotheses of {name}. {SWAPPED} "
                "If not, give --no-swap-check (data.swap_check=false in training)."
            )
