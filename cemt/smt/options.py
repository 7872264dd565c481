"""The ways to translate each span of some sentences: all that the search knows of them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from cemt.files.arrays import Arrays
from cemt.ops.ragged import Ragged
from cemt.smt.scores import OF_ORIENTATIONS, OF_PHRASES


@dataclass(frozen=True, eq=False)
class Phrases:
    """Target phrases, each a translation of some source phrase."""

    words: Ragged
    links: np.ndarray  # int16, for each word: the place in the source phrase of the word it translates, or -1
    scores: np.ndarray  # float32 [phrases, OF_PHRASES]
    orientations: np.ndarray  # float32 [phrases, OF_ORIENTATIONS]: log-probabilities

    @classmethod
    def of(
        cls,
        words: Ragged,
        /,
        links: np.ndarray | int = 0,
        orientations: np.ndarray | float = 0.0,
        **scores: np.ndarray | float,
    ) -> "Phrases":
        """A score that is not given is 0, but for the counts of words and phrases."""
        matrix = np.zeros((len(words), len(OF_PHRASES)), np.float32)
        scores = {"words": words.lengths, "phrases": 1.0, **scores}
        for name, column in scores.items():
            matrix[:, OF_PHRASES.index(name)] = column
        turns = np.full((len(words), len(OF_ORIENTATIONS)), orientations, np.float32)
        return cls(words, np.full(len(words.tokens), links, np.int16), matrix, turns)

    @classmethod
    def join(cls, parts: Sequence["Phrases"]) -> "Phrases":
        arrays = (np.concatenate([getattr(part, own.name) for part in parts]) for own in fields(cls)[1:])
        return cls(Ragged.join([part.words for part in parts]), *arrays)

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: np.ndarray) -> "Phrases":
        words, places = self.words.take_with_places(rows)
        return Phrases(words, self.links[places], self.scores.take(rows, 0), self.orientations.take(rows, 0))

    def renamed(self, ids: np.ndarray) -> "Phrases":
        return replace(self, words=self.words.renamed(ids))

    def to_arrays(self) -> Arrays:
        return {
            "words": self.words.tokens,
            "offsets": self.words.offsets,
            "links": self.links,
            "scores": self.scores,
            "orientations": self.orientations,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Phrases":
        words = Ragged(arrays["words"], arrays["offsets"])
        return cls(words, arrays["links"], arrays["scores"], arrays["orientations"])


@dataclass(frozen=True, eq=False)
class Options:
    """Phrases, each for a span. Source words are counted through all the sentences."""

    starts: np.ndarray
    lengths: np.ndarray
    phrases: Phrases

    @classmethod
    def join(cls, parts: Sequence["Options"]) -> "Options":
        return cls(
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            Phrases.join([part.phrases for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts)
