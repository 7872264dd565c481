"""Held-out translations, to show what the estimates look like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    value: float
    probability: bool  # or else a score
    ok: bool  # the model's decision
    correct: bool

    def __str__(self) -> str:
        return format(self.value, ".2f" if self.probability else "#.3g")


@dataclass(frozen=True)
class Sample:
    id: int
    text: str
    reference: str | None
    sentence: Estimate | None
    words: Sequence[tuple[int, int, Estimate]]  # with their starts and ends in the text
    reasons: str = ""  # its findings, in words

    def pieces(self) -> Iterator[tuple[str, Estimate | None]]:
        """The whole text: the words, and what lies between them."""
        done = 0
        for start, end, estimate in self.words:
            yield self.text[done:start], None
            yield self.text[start:end], estimate
            done = end
        yield self.text[done:], None
