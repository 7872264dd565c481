"""Steering the search by word confidence, as in Luong et al. (2014).

A confidence model scores the words of a first pass's N-best list. In the second pass, a translation option's
`confidence` is the sum of the probabilities that its words had there, as translations of the same source
words. So the search can join the best parts of several hypotheses.
"""

from dataclasses import replace

import numpy as np

from cemt.apps.records import require_word_probabilities
from cemt.checks import Critical
from cemt.corpus import Batch, Lists, Tokenizer
from cemt.estimator import Estimator
from cemt.levels import WORD
from cemt.ops.hashing import pair, sums_of
from cemt.ops.ragged import Ragged
from cemt.smt.sources import Sources
from cemt.smt.translations import Translations

_LIST_SIZES = 10, 50  # the least and the most that the first pass writes; longer lists gain nothing


class WordConfidence:
    """Scores the words of a first pass with a confidence model, and passes that on to the options.

    Attributes:
        list_size: how many hypotheses the first pass should have: as many as the model was trained on.
    """

    def __init__(self, estimator: Estimator) -> None:
        require_word_probabilities(estimator)
        self._estimator = estimator.for_level(WORD.name)
        self.list_size = int(np.clip(estimator.model.inputs.longest, *_LIST_SIZES))

    def scored_sources(self, first_pass: Translations, tokenizer: Tokenizer) -> Sources:
        """Return its sources with a `confidence` for each option. A word that the lists lack counts 0."""
        sources, derivations = first_pass.sources, first_pass.derivations
        options = sources.options
        words = options.phrases.words
        keys = pair(words.spread(options.starts) + np.maximum(options.phrases.links, 0), words.tokens)
        used = keys[derivations.word_indices.tokens]
        probabilities = self._probabilities(first_pass.lists(), sources.first, derivations.words, tokenizer)
        means = sums_of(used, keys, probabilities) / np.maximum(sums_of(used, keys), 1)
        return replace(sources, scores={"confidence": words.sum(means)})

    def _probabilities(self, lists: Lists, first_id: int, words: Ragged, tokenizer: Tokenizer) -> np.ndarray:
        """Return the probability of each of the `words`, which the system's tokenizer finds in the lists."""
        estimator, model = self._estimator, self._estimator.model
        batch = estimator.admitted(Batch.of(lists, model.tokenizer, first_id))
        heads = model.choose(batch, whole=True)
        probabilities = estimator.outputs(batch, heads, Critical.nothing_in(batch))[WORD.name]
        if np.array_equal(batch.hypotheses.offsets, words.offsets):
            return probabilities
        # The model cuts the text into other words, so each of the system's takes the one that it starts in.
        theirs, ours = (cutter.cut(lists.texts).spans()[0] for cutter in (model.tokenizer, tokenizer))
        index = pair(theirs.rows, theirs.tokens).searchsorted(pair(ours.rows, ours.tokens), "right") - 1
        is_word = index >= theirs.offsets[ours.rows]  # An invisible mark may be no word to the model.
        return np.append(probabilities, 0)[np.where(is_word, index, -1)]
