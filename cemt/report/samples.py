"""Held-out translations that show what the estimates look like."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cemt.report.direction import code_runs, direction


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

    @property
    def direction(self) -> str:
        """`ltr` or `rtl`."""
        return direction(self.text)

    def runs(self) -> list[tuple[bool, list[tuple[str, Estimate | None]]]]:
        """Return the `pieces` of each run of the text, after whether it is code in right-to-left text."""
        return [(is_code, list(self.pieces(start, end))) for start, end, is_code in code_runs(self.text)]

    def pieces(self, start: int = 0, end: int | None = None) -> Iterator[tuple[str, Estimate | None]]:
        """Yield the text, or a part, in order: each word with its estimate, and the rest with None."""
        end = len(self.text) if end is None else end
        for word_start, word_end, estimate in self.words:
            if word_start < end and start < word_end:
                yield self.text[start:word_start], None
                yield self.text[max(start, word_start) : min(word_end, end)], estimate
                start = min(word_end, end)
        yield self.text[start:end], None


@dataclass(frozen=True)
class Sample:
    """One top hypothesis, with the estimates of all the model's levels."""

    id: int
    translation: MarkedText
    source: MarkedText | None
    reference: MarkedText | None
    sentence: Estimate | None
    findings: str  # as text; it may be empty
