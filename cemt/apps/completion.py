"""Interactive translation: going on from what a translator has typed, for as long as the list is sure.

Each word of each hypothesis is a place where the translator may be. A hypothesis votes on what comes next
from the places where it is closest to the typed words, and the closer it is, the more it weighs.
"""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.records import check_probability, need_word_probabilities, word_field
from cemt.corpus import Hypothesis
from cemt.corpus.spans import Spans
from cemt.estimator import Estimator
from cemt.ops.ragged import Ragged

# These three were chosen on validation sentences.
THRESHOLD = 0.6
_EDIT = 1.0  # the log weight that a place loses for each edit
_LETTER = 4.0  # what each typed letter multiplies a word's odds by
_OPEN = 3  # how many last words may yet prove to be one, as in `don'`
_LOOK = 100  # characters from a place, which is more than they have
_END = -2  # in place of a word's id; an unknown word has -1


def complete(
    estimator: Estimator,
    source: str | None,
    hypotheses: Sequence[str | Hypothesis],
    typed: str,
    *,
    threshold: float = THRESHOLD,
) -> str:
    """The text to add to `typed`, as `Completer.complete` gives it. To ask again, keep a `Completer`."""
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
        need_word_probabilities(estimator)
        [batch] = estimator.batches(None if source is None else [source], [hypotheses])
        self._tokenizer, self._vocabulary = estimator.model.tokenizer, batch.vocabulary
        self._texts = pa.array([normalize("NFC", text) for text in batch.texts.to_pylist()])
        words, (starts, ends) = batch.hypotheses, self._tokenizer.cut(self._texts).spans()
        lengths, last = np.asarray(pc.utf8_length(self._texts)), words.offsets[1:]
        # A value for each place: each hypothesis' words, and then its end.
        places = Ragged.numbering(words.lengths + 1)
        self._rows, self._positions = places.rows, places.positions
        self._words = np.insert(words.tokens, last, _END)
        call = estimator.for_new_call()
        self._p = np.insert(np.nan_to_num(word_field(call.records(batch, all=True), "p_correct")), last, 0)
        self.notices = call.notices.finish()
        self._starts, self._ends = (
            np.insert(starts.tokens, last, lengths),
            np.insert(ends.tokens, last, lengths),
        )
        self._gaps = places.previous(self._ends, 0)  # where the space before the word starts
        stops = np.minimum(self._starts + _LOOK, lengths[self._rows])
        self._ahead = Spans(self._rows, self._starts, stops).read(self._texts)
        self._table = np.zeros((len(words), words.lengths.max() + 1), np.int32)
        self._table[self._rows, self._positions] = self._words

    def complete(self, typed: str, *, threshold: float = THRESHOLD) -> str:
        """The text to add to `typed`, which may end inside a word or differ from every hypothesis.

        It stops where its confidence would fall below `threshold`, and so may be empty. Each word multiplies
        that by its `p_correct`, and by the share of the fitting hypotheses that go on with it.
        """
        check_probability(threshold, "threshold")
        finished, begun, places = self._locate(typed := normalize("NFC", typed))
        if not len(places):
            return ""
        rows, closest = self._rows[places], np.full(len(self._texts), np.inf)
        distances = self._distances(finished)[rows, self._positions[places]].astype(float)
        distances += np.isin(self._words[places], finished[-1:]) / 2  # Among equals, do not repeat a word.
        np.minimum.at(closest, rows, distances)
        kept = distances == closest[rows]
        places, weights = places[kept], np.exp(_EDIT * (distances.min() - distances[kept]))
        starts = self._starts[places] + len(begun) if begun or not typed[-1:].strip() else self._gaps[places]
        return self._follow(places, weights, starts, len(begun), threshold)

    def _locate(self, typed: str) -> tuple[np.ndarray, str, np.ndarray]:
        """The words that are finished, the text that is begun after them, and the places that fit it."""
        cut = self._tokenizer.cut(pa.array([typed]))
        words = cut.numbered(lambda own: self._vocabulary.lookup(own.to_pylist())).tokens
        if not typed[-1:].strip():  # What joins the word before cannot follow a space.
            fits = (self._starts > self._gaps) | (self._positions == 0) | (self._words == _END)
            return words, "", np.flatnonzero(fits)
        for word, start in list(enumerate(cut.spans()[0].tokens))[-_OPEN:]:
            begun = typed[start:]
            if len(begun.split()) == 1 and len(places := self._starting_with(begun)):
                return words[:word], begun, places
        # No hypothesis has it. It is finished only if more of it would be another word, as in Chinese.
        finished = len(self._tokenizer.cut(pa.array([typed[-1] * 2])).words()) > 1
        return words, "", np.arange(len(self._words) * finished)

    def _starting_with(self, text: str) -> np.ndarray:
        return np.flatnonzero(pc.starts_with(self._ahead, text, ignore_case=True))

    def _distances(self, words: np.ndarray) -> np.ndarray:
        """The edit distance of these words from each start of each hypothesis: [hypotheses, positions]."""
        steps = np.arange(self._table.shape[1])
        distances = np.tile(steps, (len(self._table), 1))
        for word in words:
            diagonal = distances[:, :-1] + (self._table[:, :-1] != word)
            distances += 1
            distances[:, 1:] = np.minimum(distances[:, 1:], diagonal)
            distances = np.minimum.accumulate(distances - steps, axis=1) + steps
        return distances

    def _follow(
        self, places: np.ndarray, weights: np.ndarray, starts: np.ndarray, letters: int, threshold: float
    ) -> str:
        """Take the word with the most votes, and go on with its places. New text begins at `starts`."""
        proposal, confidence = "", 1.0
        while True:
            votes = np.bincount(choices := self._words[places] - _END, weights)
            agreed = choices == choices[votes[choices].argmax()]
            places, weights, starts = places[agreed], weights[agreed], starts[agreed]
            place, start = places[weights.argmax()], starts[weights.argmax()]
            if self._words[place] == _END:
                return proposal
            if self._ends[place] > start:
                p = np.average(self._p[places], weights=weights)
                confidence *= votes.max() / votes.sum() * p / (p + (1 - p) * _LETTER**-letters)
                if confidence < threshold:
                    return proposal
                proposal = self._texts[self._rows[place]].as_py()[start : self._ends[place]]
            places, letters = places + 1, 0
