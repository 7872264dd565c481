"""Translation options: the target phrases that could translate each span of the source.

They are all that the search knows of a sentence.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from cemt.files.arrays import Arrays
from cemt.ops.ragged import Ragged
from cemt.smt.scores import ORIENTATION_SCORES, PHRASE_SCORES


@dataclass(frozen=True, eq=False)
class Phrases:
    """Target phrases, each a translation of some source phrase."""

    words: Ragged
    links: np.ndarray  # int16: each word's linked position in the source phrase, or -1
    scores: np.ndarray  # float32 [phrases, PHRASE_SCORES]
    orientations: np.ndarray  # float32 [phrases, ORIENTATION_SCORES]: log-probabilities

    @classmethod
    def of(
        cls,
        words: Ragged,
        /,
        links: np.ndarray | int = 0,
        orientations: np.ndarray | float = 0.0,
        **scores: np.ndarray | float,
    ) -> "Phrases":
        """Make phrases with scores by name. By default `words` is the length, `phrases` 1, and the rest 0."""
        matrix = np.zeros((len(words), len(PHRASE_SCORES)), np.float32)
        scores = {"words": words.lengths, "phrases": 1.0, **scores}
        for name, column in scores.items():
            matrix[:, PHRASE_SCORES.index(name)] = column
        orientation_matrix = np.full((len(words), len(ORIENTATION_SCORES)), orientations, np.float32)
        return cls(words, np.full(len(words.tokens), links, np.int16), matrix, orientation_matrix)

    @classmethod
    def join(cls, parts: Sequence["Phrases"]) -> "Phrases":
        """Concatenate several sets of phrases."""
        arrays = (np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)[1:])
        return cls(Ragged.join([part.words for part in parts]), *arrays)

    def __len__(self) -> int:
        return len(self.words)

    def take(self, rows: np.ndarray) -> "Phrases":
        """Return the phrases at these indices."""
        words, word_indices = self.words.take_with_indices(rows)
        return Phrases(
            words, self.links[word_indices], self.scores.take(rows, 0), self.orientations.take(rows, 0)
        )

    def map_ids(self, ids: np.ndarray) -> "Phrases":
        """Return the phrases with each word id `i` replaced by `ids[i]`."""
        return replace(self, words=self.words.map_ids(ids))

    def to_arrays(self) -> Arrays:
        """Return the phrases as named arrays, for saving."""
        return {
            "words": self.words.tokens,
            "offsets": self.words.offsets,
            "links": self.links,
            "scores": self.scores,
            "orientations": self.orientations,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Phrases":
        """Rebuild the phrases from the result of `to_arrays`."""
        words = Ragged(arrays["words"], arrays["offsets"])
        return cls(words, arrays["links"], arrays["scores"], arrays["orientations"])


@dataclass(frozen=True, eq=False)
class Options:
    """Target phrases, each with the source span it translates. Positions run on through all sentences."""

    starts: np.ndarray
    lengths: np.ndarray
    phrases: Phrases

    @classmethod
    def join(cls, parts: Sequence["Options"]) -> "Options":
        """Concatenate several sets of options for the same sentences."""
        return cls(
            np.concatenate([part.starts for part in parts]),
            np.concatenate([part.lengths for part in parts]),
            Phrases.join([part.phrases for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts)
