"""Accepting a translation, or sending it to a person."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from numbers import Integral

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.filter_summary import Summary
from cemt.apps.precision import highest_precision, least_share, sentences_needed, threshold_for
from cemt.apps.records import check_probability, critical_kinds, fields_of, predictor_of, scored
from cemt.apps.shortlist import shortlisted
from cemt.corpus import Batch, Translations
from cemt.corpus.tokens import is_blank
from cemt.errors import InputError
from cemt.estimator import Estimator, Result, results_of
from cemt.models.calibration import platt
from cemt.models.head import Validation
from cemt.models.notices import Results
from cemt.models.origin import fingerprints
from cemt.ops.launch import prefetch_map

_CRITICAL = -np.inf  # the confidence in a translation that has a critical finding
_FIRST_ONLY = (
    "The bound on precision holds for first hypotheses alone, not for --all or several systems. "
    "Choose one a source with `cemt select`, recalibrate on such choices, and filter those."
)
_NO_HELD_OUT = (
    "A bound on precision needs labelled sentences of your own: other people's promise nothing about your "
    "text. Run `cemt evaluate MODEL … --recalibrate NEW_MODEL` on a few hundred, with the --threshold of "
    "your ratings, and filter with the new model. Without labels, give --threshold or --least."
)
_MORE_DATA = (
    "For more held-out sentences, train with a larger data.val, or run "
    "`cemt evaluate MODEL … --recalibrate NEW_MODEL` on labelled ones."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision(Result):
    """A result, and whether it is accepted. If not, it is for a person to review."""

    accept: bool


class Decisions(Results[Decision]):
    """A list of decisions, with their `summary` and `notices`."""

    def __init__(self, decisions: Iterable[Decision], summary: Summary, notices: list[str]) -> None:
        super().__init__(decisions, notices)
        self.summary = summary


def filter(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    *,
    threshold: float | None = None,
    precision: float | None = None,
    least: int | None = None,
    all: bool = False,
) -> Decisions:
    """Accept each source's first hypothesis, or with `all` each hypothesis, by exactly one of three rules.

    No rule accepts a translation that has a critical finding.

    Args:
        sources, hypotheses: as for `Estimator.score`.
        threshold: accept a `p_correct` of at least this.
        precision: accept the most while, with 90% confidence, at least this share of them is correct.
            That holds in the long run. The summary says what can be promised of these sentences.
        least: accept all but this many, the least confident of different sources.
    """
    estimator = estimator.for_new_call()
    rule = Filter(estimator, threshold, precision, least, all)
    decisions = [
        Decision(**fields_of(result), accept=accept)
        for records in rule.decide(estimator.batches(sources, hypotheses, all=all))
        for result, accept in zip(results_of(records), records["accept"].to_pylist(), strict=True)
    ]
    return Decisions(decisions, rule.summary, estimator.notices.finish())


class Filter:
    """Applies one of the rules of `filter` to a stream of batches, and keeps their `summary`."""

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
        if precision and estimator.checker.ignored:
            raise InputError(
                "The bound on precision is for all the checks. Leave out --ignore, or give --threshold."
            )
        self.estimator = estimator
        self.predictor = predictor
        self.least = least
        self.all = all
        self.held_out = {
            name: head.validation for name, head in estimator.model.heads.items() if head.validation
        }
        if precision and not any(len(held_out.correct) for held_out in self.held_out.values()):
            raise InputError(_NO_HELD_OUT)
        self.thresholds = {
            name: threshold_for(held_out.confidence, held_out.correct, precision) if precision else threshold
            for name, held_out in self.held_out.items()
        }
        self.summary = Summary(estimator.model.correctness["sentence"]["definition"], precision)
        self._heads_in_use: set[str] = set()

    def decide(self, batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
        """Yield the `scored` records with an `accept` column. The summary is complete when they end."""
        scores = prefetch_map(lambda batch: (batch, scored(self.estimator, batch, self.all)), batches)
        if self.least is None:
            judged = self._by_threshold(scores)
        else:
            blocks = ((records, _confidence(records)) for records in starmap(self._with_confidence, scores))
            judged = shortlisted(blocks, self.least)
        for records, review in judged:
            confidence = _confidence(records)
            # A source or a translation that stands alone has no figure, and a person must look at it.
            unjudged = np.isnan(confidence) & ~(
                is_blank(records["text"]) & is_blank(records["source"].fill_null(""))
            )
            accepted = ~(review | unjudged | (confidence == _CRITICAL))
            self.summary.sentences += len(accepted)
            self.summary.accepted += int(accepted.sum())
            self.summary.expected_errors += float(np.nansum(1 - self._probabilities(records)[accepted]))
            yield records.drop_columns("confidence").append_column("accept", pa.array(accepted))

    def _with_confidence(self, batch: Batch, records: pa.RecordBatch) -> pa.RecordBatch:
        """Return a batch's `scored` records with a `confidence` column, and count their critical findings.

        Higher is better. It is NaN where there is nothing to judge, and `_CRITICAL` with such a finding.
        """
        new_heads = [head for head in _by_head(records) if head not in self._heads_in_use]
        self._heads_in_use.update(new_heads)
        self.estimator.notices.of_skill(new_heads)
        if self.summary.precision:
            if batch.compares_systems:
                raise InputError(_FIRST_ONLY)
            self._report_thresholds(new_heads, self.summary.precision)
        is_critical, kinds = critical_kinds(records)
        self.summary.critical.update(kinds)
        outputs = records[self.predictor.output].to_numpy(zero_copy_only=False)
        confidence = np.where(is_critical, _CRITICAL, self.predictor.confidence(outputs))
        return records.append_column("confidence", pa.array(confidence))

    def _by_threshold(
        self, scores: Iterable[tuple[Batch, pa.RecordBatch]]
    ) -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        """Yield each batch's records, with a mask of those that do not reach their head's threshold."""
        new_sources = [np.empty(0, np.int64)]  # hashes of the accepted sources that were not in training
        for batch, records in scores:
            records = self._with_confidence(batch, records)
            confidence = _confidence(records)
            accepted = np.zeros(len(records), bool)
            for head, rows in _by_head(records).items():
                if (threshold := self.thresholds[head]) is not None:
                    accepted[rows] = confidence[rows] >= threshold
            if self.summary.precision:
                seen = self.estimator.model.has_seen(batch)
                new_sources.append(fingerprints(batch)[accepted & ~seen])
                self.summary.seen += int(np.sum(accepted & seen))
            yield records, ~accepted
        _, repeats = np.unique(np.concatenate(new_sources), return_counts=True)
        if self.summary.precision and len(repeats):
            self.summary.distinct = len(repeats)
            self.summary.promised = least_share(repeats, self.summary.precision)

    def _report_thresholds(self, heads: list[str], precision: float) -> None:
        """Put these heads' thresholds in the summary, and say which of them cannot show the precision.

        Such a head accepts nothing. If no head in use can show it, that is an error.
        """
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
            self.estimator.notices.add(f"{why} All that such a head judges goes to review. {_MORE_DATA}")

    def _probabilities(self, records: pa.RecordBatch) -> np.ndarray:
        """Return each record's probability of being correct. A score is calibrated on held-out sentences."""
        values = _confidence(records).copy()
        for head, rows in _by_head(records).items() if self.predictor.output == "score" else ():
            if len((held_out := self.held_out[head]).correct):
                spread = held_out.confidence.std() or 1
                values[rows] = platt(held_out.confidence / spread, held_out.correct)(values[rows] / spread)
            else:
                values[rows] = np.where(np.isnan(values[rows]), np.nan, 0.5)
        return values


def _confidence(records: pa.RecordBatch) -> np.ndarray:
    return np.asarray(records["confidence"])


def _by_head(records: pa.RecordBatch) -> dict[str, np.ndarray]:
    """Return a mask of the records of each head that has any."""
    heads = records["head"]
    return {head.as_py(): np.asarray(pc.equal(heads, head)) for head in heads.unique()}


def _shortfall(head: str, held_out: Validation, precision: float) -> str:
    """Say why a head cannot show the precision, and which it can."""
    best = highest_precision(held_out.confidence, held_out.correct, precision)
    return (
        f"The {len(held_out.correct):,} held-out sentences of the head {head} cannot show a precision of "
        f"{precision:g}, which takes at least {sentences_needed(precision):,} accepted without an error. "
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
        raise InputError(_FIRST_ONLY)
    if least is not None and not (isinstance(least, Integral) and least > 0):
        raise InputError(f"--least must be a number of sentences, 1 or more, and not {least!r}.")
