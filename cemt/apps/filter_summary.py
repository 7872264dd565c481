"""What a filter did, and what can be promised of it."""

from collections import Counter
from dataclasses import dataclass, field

from cemt.apps.checking import critical_in_words
from cemt.apps.precision import RISK


@dataclass
class Summary:
    """The counts of a filter's decisions, and its bound on precision. `str` gives them in words."""

    definition: str  # of a correct sentence
    precision: float | None = None  # that the user asked for
    thresholds: dict[str, float | None] = field(default_factory=dict)  # by head; None accepts nothing
    sentences: int = 0
    accepted: int = 0
    critical: Counter[str] = field(default_factory=Counter)  # translations with such a finding, by its kind
    expected_errors: float = 0  # among the accepted
    # Under a precision, a promise is made of the accepted whose sources are new to the model.
    promised: float | None = None  # the share of them that is correct at least, with 90% confidence
    distinct: int = 0  # how many different sources they have
    seen: int = 0  # how many others are accepted: those whose sources the model was trained on

    def __str__(self) -> str:
        accepted = self.accepted
        errors = self.expected_errors
        share = accepted / max(self.sentences, 1)
        rejected = self.sentences - accepted
        lines = [
            self.definition,
            f"Accepted {accepted:,} of {self.sentences:,} ({share:.1%}); {rejected:,} to review.",
        ]
        if self.critical:
            lines.append(f"Of those, {critical_in_words(self.critical)}")
        if accepted:
            lines.append(f"Expect about {errors:,.1f} of the accepted ({errors / accepted:.1%}) to be wrong.")
        return "\n".join([*lines, *self._promise()])

    def _promise(self) -> list[str]:
        """Return the lines that state the bound on precision; none under another rule."""
        thresholds = ", ".join(
            f"{value:.3f} for {head}" for head, value in self.thresholds.items() if value is not None
        )
        if not (self.precision and thresholds):
            return []
        new = self.accepted - self.seen
        lines = [
            f"The threshold is {thresholds}. With {1 - RISK:.0%} confidence, it gives a precision of "
            f"at least {100 * self.precision:g}% in the long run, over distinct new sentences like the "
            "held-out ones."
        ]
        if self.promised is not None:
            counted = f"{new:,} accepted whose sources were not in training" if self.seen else "accepted"
            sample = "repeat just {:,} distinct sentences" if self.distinct < new else "are a sample of {:,}"
            lines.append(
                f"Here, with {1 - RISK:.0%} confidence, at least {self.promised:.0%} of the {counted} are "
                f"correct: they {sample.format(self.distinct)}."
            )
        if self.seen:
            lines.append(f"Nothing is promised of the {self.seen:,} whose sources were in training.")
        return lines
