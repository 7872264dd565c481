"""Where the hypotheses of a list differ from one of them, the backbone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus import Batch
from cemt.corpus.spans import Spans
from cemt.ops import Ragged, align
from cemt.ops.hashing import distinct, pair


@dataclass(frozen=True, eq=False)
class Edits:
    """Each is a run of a hypothesis' words, and the backbone's run that it stands for. One may be empty.

    Runs lie between words that the two share, so a phrase or a Chinese word is never cut in two.
    They are counted in words, and their rows are hypotheses of the batch.
    """

    old: Spans
    new: Spans

    @classmethod
    def of(cls, batch: Batch, backbones: np.ndarray) -> "Edits":
        """By a least-cost alignment of each hypothesis with its list's backbone."""
        words, beside = batch.hypotheses, batch.lists.spread(backbones)
        theirs = align(words, words, np.stack([np.arange(len(words)), beside])).matched
        # With all its other words blanked, a hypothesis can only be matched by the partners of these.
        blanked = Ragged(np.where(theirs.tokens, words.tokens, -1).astype(np.int32), words.offsets)
        ours = align(words, blanked, np.stack([beside, np.arange(len(words))])).matched
        old, new = _between_matches(ours), _between_matches(theirs)
        edits = cls(old._replace(rows=beside[old.rows]), new)
        return edits.take((old.ends > old.starts) | (new.ends > new.starts))

    def take(self, chosen: np.ndarray) -> "Edits":
        return Edits(self.old.take(chosen), self.new.take(chosen))

    def kinds(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Given each edit's new text: a number that equal edits share, and the first edit of each number."""
        numbers = self.old.rows
        for part in self.old.starts, self.old.ends, np.asarray(pc.dictionary_encode(texts).indices):
            numbers, first = distinct(pair(numbers, part))
        return numbers, first


def _between_matches(matched: Ragged) -> Spans:
    """For a sentence with m matches, the m + 1 runs of words around them."""
    matches = Ragged(matched.positions, matched.offsets).filter(matched.tokens > 0)
    return Spans(
        np.arange(len(matches)).repeat(matches.lengths + 1),
        np.insert(matches.tokens + 1, matches.offsets[:-1], 0),
        np.insert(matches.tokens, matches.offsets[1:], matched.lengths),
    )


def in_characters(runs: Spans, batch: Batch, words: Spans) -> Spans:
    """Runs of words as spans of their texts, given the span of every word of the batch."""
    before, filled = batch.hypotheses.offsets[runs.rows], runs.ends > runs.starts
    starts, ends = np.zeros((2, len(filled)), np.int64)
    starts[filled] = words.starts[(before + runs.starts)[filled]]
    ends[filled] = words.ends[(before + runs.ends - 1)[filled]]
    return Spans(runs.rows, starts, ends)
