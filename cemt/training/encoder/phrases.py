"""Short phrases with their translations, cut from aligned sentences. They stand in for interface strings."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
import torch

from cemt.neural.passages import Encoded, mutual_links
from cemt.neural.pieces import Pieces
from cemt.planting import Planted
from cemt.planting.usage import WORD

_LENGTHS = 1, 1, 2, 2, 3, 4, 5, 7, 9  # in words, to draw from
_TRIES = 10
_CAPITALISED = 0.7  # the share of the phrases that start with a capital, as most interface strings do
_NEAR = 3  # A phrase's near miss is the first of so many nearest phrases that is no variant of it.


@dataclass(frozen=True, eq=False)
class AlignedPair:
    """A correct translation, with what its states say of it."""

    source: str
    target: str
    source_pieces: Pieces
    target_pieces: Pieces
    partners: np.ndarray  # for each piece of the source, the nearest of the target
    links: tuple[np.ndarray, np.ndarray]  # the pieces of each side that are each other's nearest
    meaning: torch.Tensor  # the target's mean state, at length 1

    @classmethod
    def of(cls, source: str, target: str, source_states: Encoded, target_states: Encoded) -> "AlignedPair":
        target_vectors = target_states.unit_vectors()
        cosines = (source_states.unit_vectors() @ target_vectors.T).numpy()
        return cls(
            source,
            target,
            source_states.pieces,
            target_states.pieces,
            cosines.argmax(1),
            mutual_links(cosines),
            torch.nn.functional.normalize(target_vectors.mean(0), dim=0),
        )

    def phrase(self, rng: Random) -> tuple[str, str] | None:
        """Draw a few words of each side that are linked to each other and to nothing else, if any are."""
        (source_words, source_links), (target_words, target_links) = (
            _linked_words(self.source, self.source_pieces, self.links[0]),
            _linked_words(self.target, self.target_pieces, self.links[1]),
        )
        of_words = (source_links >= 0) & (target_links >= 0)
        source_links, target_links = source_links[of_words], target_links[of_words]
        for _ in range(_TRIES if len(target_links) else 0):
            first, length = rng.choice(target_links.tolist()), rng.choice(_LENGTHS)
            inside = (first <= target_links) & (target_links < first + length)
            source_span, target_span = (
                range(links[inside].min(), links[inside].max() + 1) for links in (source_links, target_links)
            )
            unlinked = (
                len(source_span)
                + len(target_span)
                - len({*source_links[inside]})
                - len({*target_links[inside]})
            )
            texts = (
                self.source[source_words[source_span[0], 0] : source_words[source_span[-1], 1]],
                self.target[target_words[target_span[0], 0] : target_words[target_span[-1], 1]],
            )
            is_closed = np.isin(source_links, source_span).sum() == inside.sum()
            if is_closed and unlinked <= length // 2 and min(len(text.encode()) for text in texts) >= 4:
                source, target = (
                    (text[0].upper() + text[1:] for text in texts) if rng.random() < _CAPITALISED else texts
                )
                return source, target
        return None


def _linked_words(text: str, pieces: Pieces, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the spans of a text's words, and the word of each linked piece, or -1."""
    spans = np.array([word.span() for word in WORD.finditer(text)], np.int64).reshape(-1, 2)
    words, piece_indices = pieces.overlapping(*spans.T)
    word_of = np.full(len(pieces), -1)
    word_of[piece_indices] = words
    return spans, word_of[linked]


def near_misses(phrases: Sequence[AlignedPair]) -> list[Planted]:
    """Give every second phrase the translation of another that is close in meaning but shares no stem."""
    if len(phrases) <= _NEAR:
        return []
    meanings = torch.stack([phrase.meaning for phrase in phrases])
    stems = [
        {word[:4] for word in WORD.findall(f"{phrase.source} {phrase.target}".lower())} for phrase in phrases
    ]
    misses = []
    for row in range(0, len(phrases), 2):
        nearest = (meanings @ meanings[row]).topk(1 + _NEAR).indices.tolist()
        texts = [phrases[other].target for other in nearest if other != row and not stems[other] & stems[row]]
        misses += [Planted(row, "near_miss", text, 0, len(text)) for text in texts[:1]]
    return misses
