"""What a filter did, and what can be promised of it."""

from collections import Counter
from dataclasses import dataclass, field

from cemt.apps.checking import critical_in_words
from cemt.apps.precision import RISK


@dataclass
class Summary:
    """What a filter did. `str` gives it in words."""

    definition: str  # of a correct sentence
    precision: float | None = None  # the one asked for
    thresholds: dict[str, float | None] = field(default_factory=dict)  # for it, by head; None accepts nothing
    sentences: int = 0
    accepted: int = 0
    critical: Counter[str] = field(default_factory=Counter)  # translations with such a finding, by its kind
    expected_errors: float = 0  # among the accepted
    # Under a precision, a promise is made of the accepted whose sources are new to the model.
    promised: float | None = None  # the share of them that is correct at least, with 90% confidence
    distinct: int = 0  # how many different sources they have
    seen: int = 0  # how many others are accepted: those whose sources the model was trained on

    def __str__(self) -> str:
        accepted, errors, rest = self.accepted, self.expected_errors, self.sentences - self.accepted
        share = accepted / max(self.sentences, 1)
        lines = [
            self.definition,
            f"Accepted {accepted:,} of {self.sentences:,} ({share:.1%}); {rest:,} to review.",
        ]
        if self.critical:
            lines.append(f"Of those, {critical_in_words(self.critical)}")
        if accepted:
            lines.append(f"Expect about {errors:,.1f} of the accepted ({errors / accepted:.1%}) to be wrong.")
        return "\n".join([*lines, *self._promise()])

    def _promise(self) -> list[str]:
        cuts = ", ".join(f"{cut:.3f} for {head}" for head, cut in self.thresholds.items() if cut is not None)
        if not (self.precision and cuts):
            return []
        new = self.accepted - self.seen
        lines = [
            f"The threshold is {cuts}. With {1 - RISK:.0%} confidence, it gives a precision of at least "
            f"{100 * self.precision:g}% in the long run, over distinct new sentences like the held-out ones."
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
