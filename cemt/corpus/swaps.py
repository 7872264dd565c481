"""Telling that the source and the hypotheses were given in each other's place.

One odd sentence proves nothing, and nor does a copy of the source: most of several sentences must show it.
"""

from collections.abc import Callable

import numpy as np

from cemt.corpus.batch import Batch
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged

SWAPPED = "Are the source and the hypotheses swapped?"
_LEAST, _MOST = 3, 50  # sentences that are looked at, from the start of a file
_SHARE = 0.7
_CLEAR = 0.25  # a sentence's mean leaning, and the share of a reference's words that shows its language


def _start(batch: Batch) -> tuple[Ragged, Ragged] | None:
    """The first sources, and their first hypotheses, if there are enough."""
    if len(batch) < _LEAST or batch.source is None or batch.ids[0]:
        return None
    lists = np.arange(min(len(batch), _MOST))
    return batch.source.take(lists), batch.hypotheses.take(batch.list_offsets[lists])


def check_languages(batch: Batch, leanings: Callable[[Vocabulary], np.ndarray], name: str) -> None:
    """`leanings` gives up to 1 to a word of the target language, and down to -1 to one of the source."""
    if sides := _start(batch):
        by_word = leanings(batch.vocabulary)
        source, hypothesis = (own.mean(by_word[own.tokens]) for own in sides)
        if np.mean((source > _CLEAR) & (hypothesis < -_CLEAR)) > _SHARE:
            raise InputError(
                f"The hypotheses of {name} are in the source language of the model or the bitext, "
                f"and their sources in its target language. {SWAPPED}"
            )


def check_references(batch: Batch, name: str) -> None:
    """A reference has more words of its hypothesis than of its source."""
    if batch.references is None or batch.reference_offsets is None or not (sides := _start(batch)):
        return
    references = batch.references.take(batch.reference_offsets[: len(sides[0])])
    lettered = np.array(list(map(str.isalpha, batch.vocabulary)), bool)
    references = references.filter(lettered[references.tokens])

    def places(side: Ragged) -> np.ndarray:
        return side.rows * len(lettered) + side.tokens

    source, hypothesis = (references.mean(np.isin(places(references), places(own))) for own in sides)
    if np.mean(source > hypothesis) > _SHARE and source.mean() > max(_CLEAR, 3 * hypothesis.mean()):
        raise InputError(
            f"The references have {source.mean():.0%} of their words from the source, "
            f"and {hypothesis.mean():.0%} from the hypotheses of {name}. {SWAPPED}"
        )
