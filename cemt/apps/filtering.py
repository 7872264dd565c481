"""Accepting a translation, or sending it to a person."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Integral

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.precision import RISK, fewest, highest_precision, threshold_for
from cemt.apps.records import check_probability, fields_of, predictor_of, with_sources
from cemt.apps.shortlist import shortlisted
from cemt.corpus import Batch, Hypothesis
from cemt.errors import InputError
from cemt.estimator import Estimator, Result, results_of
from cemt.models.calibration import platt
from cemt.models.head import Validation
from cemt.models.notices import log

_MORE_DATA = (
    "For more held-out sentences, train with a larger data.val, or run "
    "`cemt evaluate MODEL … --recalibrate NEW_MODEL` on labelled ones."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision(Result):
    """A result, and whether it is accepted. If not, it is for a person to review."""

    accept: bool


@dataclass
class Summary:
    """What a filter did. `str` gives it in words."""

    definition: str  # of a correct sentence
    precision: float | None = None  # the one asked for
    thresholds: dict[str, float | None] = field(default_factory=dict)  # for it, by head; None accepts nothing
    sentences: int = 0
    accepted: int = 0
    expected_errors: float = 0  # among the accepted

    def __str__(self) -> str:
        accepted, errors, rest = self.accepted, self.expected_errors, self.sentences - self.accepted
        share = accepted / max(self.sentences, 1)
        lines = [
            self.definition,
            f"Accepted {accepted:,} of {self.sentences:,} ({share:.1%}); {rest:,} to review.",
        ]
        if accepted:
            lines.append(f"Expect about {errors:,.1f} of the accepted ({errors / accepted:.1%}) to be wrong.")
        cuts = ", ".join(f"{own:.3f} for {head}" for head, own in self.thresholds.items() if own is not None)
        if self.precision and cuts:
            lines.append(
                f"With {1 - RISK:.0%} confidence, at least {100 * self.precision:g}% of the accepted are "
                f"correct on text like the held-out sentences. The threshold is {cuts}."
            )
        return "\n".join(lines)


class Decisions(list[Decision]):
    """A list of decisions, with their `summary`."""

    def __init__(self, decisions: Iterable[Decision], summary: Summary) -> None:
        super().__init__(decisions)
        self.summary = summary


def filter(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Sequence[Sequence[str | Hypothesis]],
    *,
    threshold: float | None = None,
    precision: float | None = None,
    least: int | None = None,
    all: bool = False,
) -> Decisions:
    """Accept each source's first hypothesis, or with `all` each hypothesis, by exactly one of three rules.

    Args:
        sources, hypotheses: as for `Estimator.score`.
        threshold: accept a `p_correct` of at least this.
        precision: accept the most while, with 90% confidence, at least this share of them is correct.
        least: accept all but this many, the least confident of different sources.
    """
    rule = Filter(estimator, threshold, precision, least, all)
    decisions = [
        Decision(**fields_of(result), accept=accept)
        for records in rule.decide(estimator.batches(sources, hypotheses))
        for result, accept in zip(
            results_of(records.drop_columns(["source", "accept"])), records["accept"].to_pylist(), strict=True
        )
    ]
    return Decisions(decisions, rule.summary)


class Filter:
    """One of the rules of `filter`, over a stream. Its summary grows as it goes."""

    def __init__(
        self,
        estimator: Estimator,
        threshold: float | None,
        precision: float | None,
        least: int | None,
        all: bool,
    ) -> None:
        if not (predictor := predictor_of(estimator, "sentence")):
            raise InputError("This model judges words alone. Train one with level=both or level=sentence.")
        _check_rule(threshold, precision, least, all, predictor.output)
        self.estimator, self.predictor, self.least, self.all = estimator, predictor, least, all
        self.held_out = {
            name: head.validation for name, head in estimator.model.heads.items() if head.validation
        }
        self.thresholds = {
            name: threshold_for(own.confidence, own.correct, precision) if precision else threshold
            for name, own in self.held_out.items()
        }
        self.summary = Summary(estimator.model.correctness["sentence"]["definition"], precision)

    def decide(self, batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
        """The estimator's records, with `source` and `accept`."""
        found = (with_sources(self.estimator.records(batch, all=self.all), batch) for batch in batches)
        if self.least is None:
            judged: Iterator = ((records, self._below_threshold(records)) for records in found)
        else:
            judged = shortlisted(((records, self._confidence(records)) for records in found), self.least)
        for records, review in judged:
            self.summary.sentences += len(review)
            self.summary.accepted += int(np.sum(~review))
            self.summary.expected_errors += float(np.sum(1 - self._probabilities(records)[~review]))
            yield records.append_column("accept", pa.array(~review))

    def _confidence(self, records: pa.RecordBatch) -> np.ndarray:
        return self.predictor.confidence(np.asarray(records[self.predictor.output]))

    def _below_threshold(self, records: pa.RecordBatch) -> np.ndarray:
        confidence, below, heads = self._confidence(records), np.ones(len(records), bool), _by_head(records)
        if self.summary.precision:
            self._meet(
                [head for head in heads if head not in self.summary.thresholds], self.summary.precision
            )
        for head, rows in heads.items():
            if (threshold := self.thresholds[head]) is not None:
                below[rows] = confidence[rows] < threshold
        return below

    def _meet(self, heads: list[str], precision: float) -> None:
        """A head that cannot show the precision accepts nothing. If none in use can, that is an error."""
        for head in heads:
            threshold = self.thresholds[head]
            self.summary.thresholds[head] = threshold and float(
                self.predictor.confidence(np.array(threshold))
            )
        why = " ".join(
            _shortfall(head, self.held_out[head], precision)
            for head in heads
            if self.thresholds[head] is None
        )
        if set(self.summary.thresholds.values()) == {None}:
            raise InputError(f"{why} {_MORE_DATA}")
        if why:
            log.warning(f"{why} All that such a head judges goes to review. {_MORE_DATA}")

    def _probabilities(self, records: pa.RecordBatch) -> np.ndarray:
        """A score has none, and gets that of held-out sentences with such a score."""
        values = self._confidence(records).copy()
        for head, rows in _by_head(records).items() if self.predictor.output == "score" else ():
            own = self.held_out[head]
            spread = own.confidence.std() or 1
            values[rows] = platt(own.confidence / spread, own.correct)(values[rows] / spread)
        return values


def _by_head(records: pa.RecordBatch) -> dict[str, np.ndarray]:
    heads = records["head"]
    return {head.as_py(): np.asarray(pc.equal(heads, head)) for head in heads.unique()}


def _shortfall(head: str, held_out: Validation, precision: float) -> str:
    best = highest_precision(held_out.confidence, held_out.correct, precision)
    return (
        f"The {len(held_out.correct):,} held-out sentences of the head {head} cannot show a precision of "
        f"{precision:g}, which takes at least {fewest(precision):,} accepted without an error. "
        + (f"They support up to {best:g}." if best else "They support none.")
    )


def _check_rule(
    threshold: float | None, precision: float | None, least: int | None, all: bool, output: str
) -> None:
    if [threshold, precision, least].count(None) != 2:
        raise InputError("Give exactly one of --threshold, --precision and --least.")
    if threshold is not None:
        check_probability(threshold, "threshold")
        if output != "p_correct":
            raise InputError("This model gives a score and no probability. Use --precision or --least.")
    if precision is not None and not 0 < precision < 1:
        raise InputError(f"The precision must lie above 0 and below 1, as in 0.95, and not be {precision}.")
    if precision is not None and all:
        raise InputError(
            "The bound on precision holds for first hypotheses alone, not for --all or several systems. "
            "Choose one a source with `cemt select`, recalibrate on such choices, and filter those."
        )
    if least is not None and not (isinstance(least, Integral) and least > 0):
        raise InputError(f"--least must be a number of sentences, 1 or more, and not {least!r}.")
