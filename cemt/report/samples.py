"""Held-out translations that show what the estimates look like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """The model's output for a sentence or word, with its label."""

    value: float
    is_probability: bool  # or else a score
    ok: bool  # the model's decision
    correct: bool  # the label

    def __str__(self) -> str:
        return format(self.value, ".2f" if self.is_probability else "#.3g")


@dataclass(frozen=True)
class MarkedText:
    """A translation or a source, with any estimates for its words."""

    text: str
    words: Sequence[tuple[int, int, Estimate]]  # each with its start and end in the text

    def pieces(self) -> Iterator[tuple[str, Estimate | None]]:
        """Yield the whole text in order: each word with its estimate, and what lies between with None."""
        previous_end = 0
        for start, end, estimate in self.words:
            yield self.text[previous_end:start], None
            yield self.text[start:end], estimate
            previous_end = end
        yield self.text[previous_end:], None


@dataclass(frozen=True)
class Sample:
    """One top hypothesis, with the estimates of all the model's levels."""

    id: int
    translation: MarkedText
    source: MarkedText | None  # only if the model judges source words
    reference: str | None
    sentence: Estimate | None
    findings: str  # as text; it may be empty
