"""Made-up examples: correct translations and short phrases of them, each also with errors planted in it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.checks import Languages
from cemt.corpus import Tokenizer
from cemt.corpus.escapes import unescape
from cemt.corpus.languages import primary
from cemt.neural.batches import Encode, encoded
from cemt.neural.judge import pieces_of
from cemt.neural.pieces import Pieces, PieceTokenizer
from cemt.planting import Planted, plant
from cemt.training.encoder.phrases import AlignedPair, near_misses
from cemt.training.encoder.rows import LabelledHypothesis, Row

_REVERSED = 0.3  # the share of the correct pairs that are used from right to left, for more target languages
_MIRRORED = 0.2  # the share of the errors that are moved to the source's side
_OF_THE_TRANSLATION = {"shuffled", "foreign_word", "loop", "copy", "empty", "chatter"}  # and never mirrored
_PHRASE_KINDS = {
    "other_line": 0.15,
    "fitting_word": 0.4,
    "opposite_word": 1.0,
    "dropped_word": 0.3,
    "added_word": 0.2,
    "added_negation": 0.5,
    "lost_negation": 1.0,
}
_BLOCK = 512  # pairs whose states are in memory at once


class TextPair(NamedTuple):
    source: str
    target: str


def correct_pairs(
    hypotheses: Sequence[LabelledHypothesis], languages: Sequence[Languages], limit: int, seed: int
) -> dict[str | None, list[TextPair]]:
    """Draw up to `limit` correct translations, and group them by language, given each corpus' languages."""
    corpus_of = {
        (hypothesis.source, text): hypothesis.corpus
        for hypothesis in hypotheses
        if (text := hypothesis.correct_translation)
    }
    rng, by_language = Random(seed), defaultdict(list)
    for pair in rng.sample(list(corpus_of), min(limit, len(corpus_of))):
        source, target = unescape(pa.array(pair)).to_pylist()
        if rng.random() < _REVERSED:
            by_language[primary(languages[corpus_of[pair]].source)].append(TextPair(target, source))
        else:
            by_language[primary(languages[corpus_of[pair]].target)].append(TextPair(source, target))
    return by_language


@dataclass(frozen=True)
class Planter:
    """Makes rows from correct pairs.

    Attributes:
        prepare: stores the states of many texts, which `encode` then finds.
        shares: by kind of error, the share of the sentences that get it.
    """

    tokenizer: PieceTokenizer
    encode: Encode
    prepare: Callable[[Sequence[Pieces]], None]
    shares: Mapping[str, float]
    phrase_share: float  # of the sentences that a phrase is taken from
    seed: int

    def rows(self, pairs: Sequence[TextPair], language: str | None) -> list[Row]:
        """Return the rows of correct pairs with one target language: each as it is, and with its errors."""
        rng, sentences = Random(self.seed), list(self._aligned(pairs))
        drawn = (pair.phrase(rng) for pair in sentences if rng.random() < self.phrase_share)
        phrases = list(self._aligned([TextPair(*phrase) for phrase in dict.fromkeys(drawn) if phrase]))
        return [
            *self._with_errors(sentences, self._plant(sentences, self.shares, language), rng),
            *self._with_errors(
                phrases, self._plant(phrases, _PHRASE_KINDS, language) + near_misses(phrases), rng
            ),
        ]

    def _aligned(self, pairs: Sequence[TextPair]) -> Iterator[AlignedPair]:
        pieces = pieces_of([text for pair in pairs for text in pair], self.tokenizer)
        self.prepare(list(pieces.values()))
        for block in (pairs[start : start + _BLOCK] for start in range(0, len(pairs), _BLOCK)):
            states = encoded((pieces[text] for pair in block for text in pair), self.encode)
            for source, target in block:
                yield AlignedPair.of(source, target, states[pieces[source]], states[pieces[target]])

    def _plant(
        self, pairs: Sequence[AlignedPair], shares: Mapping[str, float], language: str | None
    ) -> list[Planted]:
        sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
        return plant(sources, targets, list(shares), Tokenizer(), language, self.seed, shares)

    def _with_errors(
        self, pairs: Sequence[AlignedPair], errors: Sequence[Planted], rng: Random
    ) -> Iterator[Row]:
        for pair in pairs:
            all_right = np.ones(len(pair.source_pieces) + len(pair.target_pieces), np.float32)
            yield Row(pair.source_pieces, pair.target_pieces, intact=1, piece_intact=all_right)
        pieces = pieces_of([error.text for error in errors], self.tokenizer)
        for error in errors:
            pair, target = pairs[error.row], pieces[error.text]
            replaced_end = error.end + len(pair.target) - len(error.text)
            lost = np.isin(pair.partners, _within(pair.target_pieces, error.start, replaced_end))
            put_in = np.isin(np.arange(len(target)), _within(target, error.start, error.end))
            row = Row(
                pair.source_pieces,
                target,
                intact=0,
                piece_intact=1 - np.append(lost, put_in).astype(np.float32),
            )
            yield (
                row.mirrored() if rng.random() < _MIRRORED and error.kind not in _OF_THE_TRANSLATION else row
            )


def _within(text: Pieces, start: int, end: int) -> np.ndarray:
    """Return the indices of the pieces that overlap a span of the text."""
    return text.overlapping(np.array([start]), np.array([end]))[1]
