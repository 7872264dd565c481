"""Which hypotheses, words and source words the critical findings cover."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cemt.checks.findings import Finding
from cemt.checks.inline.prose import without_inline
from cemt.checks.results import Checked
from cemt.checks.text.screening import Span, trimmed
from cemt.corpus import Batch, Tokenizer
from cemt.levels import LEVELS
from cemt.ops.ragged import Ragged, offsets_of

_PENALTY = 1e6  # more than any two merits differ


class Critical(NamedTuple):
    """Masks of what the critical findings of some hypotheses cover, at each level.

    Attributes:
        sentences: the hypotheses that have a critical finding.
        empty: the hypotheses that say nothing at all.
        words: for each word of each hypothesis, whether it is in a critical finding's span.
        source_words: for each hypothesis and each word of its source, whether it is in a critical finding's
            source span. All are if the hypothesis is empty or a copy of the source.
    """

    sentences: np.ndarray
    empty: np.ndarray
    words: Ragged
    source_words: Ragged

    @classmethod
    def nothing(cls, lengths: np.ndarray, source_lengths: np.ndarray | None = None) -> "Critical":
        """Return masks that cover nothing, given each hypothesis' number of words and of source words."""
        count = len(lengths)
        source_lengths = np.zeros(count, np.int64) if source_lengths is None else source_lengths
        return cls(
            np.zeros(count, bool), np.zeros(count, bool), _all_false(lengths), _all_false(source_lengths)
        )

    @classmethod
    def nothing_in(cls, batch: Batch, hypotheses: np.ndarray | slice = slice(None)) -> "Critical":
        """Return masks that cover nothing, for some of a batch's hypotheses or for all."""
        source_lengths = None if batch.source is None else batch.source.lengths[batch.lists.rows[hypotheses]]
        return cls.nothing(batch.hypotheses.lengths[hypotheses], source_lengths)

    @classmethod
    def of(cls, checked: Checked, batch: Batch, hypotheses: np.ndarray, tokenizer: Tokenizer) -> "Critical":
        """Return the masks for the findings of some of a batch's hypotheses.

        Only the texts that have a critical finding are tokenised again, to learn where their words are.
        """
        masks = cls.nothing_in(batch, hypotheses)
        rows = np.flatnonzero(checked.is_critical).tolist()
        if not rows:
            return masks
        findings = [[finding for finding in checked.findings[row] if finding.critical] for row in rows]
        masks.sentences[rows] = True
        masks.empty[rows] = [any(finding.kind == "empty" for finding in of_row) for of_row in findings]
        spans = [[(finding.start, finding.end) for finding in of_row] for of_row in findings]
        _mark_words(masks.words, rows, checked.texts.take(rows), spans, tokenizer)
        if batch.source_texts is not None:
            sources = batch.source_texts.take(batch.lists.rows[hypotheses[rows]])
            spans = [
                [_source_span(finding, prose) for finding in of_row]
                for of_row, prose in zip(findings, without_inline(sources).to_pylist(), strict=True)
            ]
            _mark_words(masks.source_words, rows, sources, spans, tokenizer)
        return masks

    @classmethod
    def join(cls, parts: list["Critical"]) -> "Critical":
        """Concatenate the masks of several groups of hypotheses."""
        sentences, empty, words, source_words = zip(*parts, strict=True)
        return cls(
            np.concatenate(sentences), np.concatenate(empty), Ragged.join(words), Ragged.join(source_words)
        )

    def take(self, hypotheses: np.ndarray) -> "Critical":
        """Return the masks of the hypotheses at these indices."""
        return Critical(
            self.sentences[hypotheses],
            self.empty[hypotheses],
            self.words.take(hypotheses),
            self.source_words.take(hypotheses),
        )

    def rows(self, level: str) -> Ragged:
        """Return the mask of a level's rows, grouped by hypothesis. At sentence level each has one row."""
        if field := LEVELS[level].field:
            return getattr(self, field)
        return Ragged(self.sentences, np.arange(len(self.sentences) + 1))

    def at(self, level: str) -> np.ndarray:
        """Return the mask of a level's rows as one flat array."""
        return self.rows(level).tokens

    def demoted(self, merits: np.ndarray) -> np.ndarray:
        """Lower the merits so that hypotheses with a critical finding rank last, and empty ones very last."""
        return merits - _PENALTY * self.sentences - _PENALTY * self.empty


def _all_false(lengths: np.ndarray) -> Ragged:
    offsets = offsets_of(lengths)
    return Ragged(np.zeros(offsets[-1], bool), offsets)


def _source_span(finding: Finding, source_prose: str) -> Span:
    """Return the span of the source that a finding covers.

    If nothing was translated, that is all of it, including any tags and placeholders at its ends.
    """
    span = finding.source_start, finding.source_end
    is_copy = finding.kind == "untranslated" and span == trimmed(source_prose)
    return (0, len(source_prose)) if is_copy or finding.kind == "empty" else span


def _mark_words(
    mask: Ragged, rows: list[int], texts: pa.Array, spans: list[list[Span]], tokenizer: Tokenizer
) -> None:
    """Set `mask[rows[i]]` to True for each word of `texts[i]` that overlaps one of `spans[i]`."""
    word_starts, word_ends = tokenizer.cut(texts).spans()
    for i, row in enumerate(rows):
        for start, end in spans[i]:
            mask[row][np.maximum(word_starts[i], start) < np.minimum(word_ends[i], end)] = True
