"""Interactive translation: going on from what a translator has typed, for as long as the list is sure.

Each word of each hypothesis, and its end, is a state in which the translator may be. A hypothesis votes on
what comes next from the states in which it is closest to the typed words. The closer, the more it weighs.
"""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.records import check_probability, require_word_probabilities, word_field
from cemt.corpus import Hypothesis
from cemt.corpus.spans import Spans
from cemt.estimator import Estimator
from cemt.ops.ragged import Ragged

# These three were chosen on validation sentences.
THRESHOLD = 0.6
_EDIT_COST = 1.0  # the log weight that a state loses for each edit
_LETTER_ODDS = 4.0  # what each typed letter multiplies a word's odds by
_OPEN_WORDS = 3  # how many last words may yet prove to be one, as in `don'`
_LOOKAHEAD = 100  # characters stored from each state on, which is more than those words have
_END = -2  # the word id of a hypothesis' end; an unknown word has -1


def complete(
    estimator: Estimator,
    source: str | None,
    hypotheses: Sequence[str | Hypothesis],
    typed: str,
    *,
    threshold: float = THRESHOLD,
) -> str:
    """Return the text to add to `typed`, as `Completer.complete` does. To ask again, keep a `Completer`."""
    return Completer(estimator, source, hypotheses).complete(typed, threshold=threshold)


class Completer:
    """Scores one source's list once, and then answers each keystroke.

    Args:
        source: None if the model was trained without sources.
        hypotheses: its translations, best first.
    """

    def __init__(
        self, estimator: Estimator, source: str | None, hypotheses: Sequence[str | Hypothesis]
    ) -> None:
        require_word_probabilities(estimator)
        [batch] = estimator.batches(None if source is None else [source], [hypotheses])
        self._tokenizer = estimator.model.tokenizer
        self._vocabulary = batch.vocabulary
        self._texts = pa.array([normalize("NFC", text) for text in batch.texts.to_pylist()])
        words = batch.hypotheses
        starts, ends = self._tokenizer.cut(self._texts).spans()
        lengths = np.asarray(pc.utf8_length(self._texts))
        last = words.offsets[1:]
        # These arrays have a value for each state: each hypothesis' words, and then its end.
        states = Ragged.numbering(words.lengths + 1)
        self._rows, self._positions = states.rows, states.positions
        self._words = np.insert(words.tokens, last, _END)
        call = estimator.for_new_call()
        self._p_correct = np.insert(
            np.nan_to_num(word_field(call.records(batch, all=True), "p_correct")), last, 0
        )
        self.notices = call.notices.finish()
        self._starts = np.insert(starts.tokens, last, lengths)
        self._ends = np.insert(ends.tokens, last, lengths)
        self._gaps = states.previous(self._ends, 0)  # where the space before the word starts
        stops = np.minimum(self._starts + _LOOKAHEAD, lengths[self._rows])
        self._ahead = Spans(self._rows, self._starts, stops).read(self._texts)
        self._padded_words = np.zeros((len(words), words.lengths.max() + 1), np.int32)
        self._padded_words[self._rows, self._positions] = self._words

    def complete(self, typed: str, *, threshold: float = THRESHOLD) -> str:
        """Return the text to add to `typed`, which may end inside a word or differ from every hypothesis.

        It stops where its confidence would fall below `threshold`, and so may be empty. Each word multiplies
        that by its `p_correct`, and by the share of the fitting hypotheses that go on with it.
        """
        check_probability(threshold, "threshold")
        typed = normalize("NFC", typed)
        finished, begun, states = self._locate(typed)
        if not len(states):
            return ""
        rows = self._rows[states]
        distances = self._distances(finished)[rows, self._positions[states]].astype(float)
        distances += np.isin(self._words[states], finished[-1:]) / 2  # Among equals, do not repeat a word.
        closest = np.full(len(self._texts), np.inf)
        np.minimum.at(closest, rows, distances)
        is_closest = distances == closest[rows]
        states = states[is_closest]
        weights = np.exp(_EDIT_COST * (distances.min() - distances[is_closest]))
        starts = self._starts[states] + len(begun) if begun or not typed[-1:].strip() else self._gaps[states]
        return self._follow(states, weights, starts, len(begun), threshold)

    def _locate(self, typed: str) -> tuple[np.ndarray, str, np.ndarray]:
        """Return the ids of the finished words, the text begun after them, and the states that fit it."""
        cut = self._tokenizer.cut(pa.array([typed]))
        words = cut.numbered(lambda forms: self._vocabulary.lookup(forms.to_pylist())).tokens
        if not typed[-1:].strip():  # What joins the word before cannot follow a space.
            fits = (self._starts > self._gaps) | (self._positions == 0) | (self._words == _END)
            return words, "", np.flatnonzero(fits)
        for word, start in list(enumerate(cut.spans()[0].tokens))[-_OPEN_WORDS:]:
            begun = typed[start:]
            if len(begun.split()) == 1 and len(states := self._starting_with(begun)):
                return words[:word], begun, states
        # No hypothesis has it. It is finished only if more of it would be another word, as in Chinese.
        finished = len(self._tokenizer.cut(pa.array([typed[-1] * 2])).words()) > 1
        return words, "", np.arange(len(self._words) * finished)

    def _starting_with(self, text: str) -> np.ndarray:
        return np.flatnonzero(pc.starts_with(self._ahead, text, ignore_case=True))

    def _distances(self, words: np.ndarray) -> np.ndarray:
        """Return the edit distance of these words from each prefix: [hypotheses, prefix lengths]."""
        steps = np.arange(self._padded_words.shape[1])
        distances = np.tile(steps, (len(self._padded_words), 1))
        for word in words:
            diagonal = distances[:, :-1] + (self._padded_words[:, :-1] != word)
            distances += 1
            distances[:, 1:] = np.minimum(distances[:, 1:], diagonal)
            distances = np.minimum.accumulate(distances - steps, axis=1) + steps
        return distances

    def _follow(
        self, states: np.ndarray, weights: np.ndarray, starts: np.ndarray, letters: int, threshold: float
    ) -> str:
        """Extend the proposal by the word with the most votes, until the confidence falls below `threshold`.

        New text begins at the characters `starts`. The first word has `letters` typed already.
        """
        proposal = ""
        confidence = 1.0
        while True:
            votes = np.bincount(choices := self._words[states] - _END, weights)
            agreed = choices == choices[votes[choices].argmax()]
            states, weights, starts = states[agreed], weights[agreed], starts[agreed]
            state, start = states[weights.argmax()], starts[weights.argmax()]
            if self._words[state] == _END:
                return proposal
            if self._ends[state] > start:
                p = np.average(self._p_correct[states], weights=weights)
                confidence *= votes.max() / votes.sum() * p / (p + (1 - p) * _LETTER_ODDS**-letters)
                if confidence < threshold:
                    return proposal
                proposal = self._texts[self._rows[state]].as_py()[start : self._ends[state]]
            states = states + 1
            letters = 0
