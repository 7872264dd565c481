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
    """Replacements of a run of the backbone's words (`old`) by a run of another hypothesis' words (`new`).

    Either run may be empty. Runs lie between words that the two share, so a phrase or a Chinese word is never
    cut in two. They are counted in words, and their rows are hypotheses of the batch.
    """

    old: Spans
    new: Spans

    @classmethod
    def of(cls, batch: Batch, backbones: np.ndarray) -> "Edits":
        """Find the edits by a least-cost alignment of each hypothesis with its list's backbone."""
        words = batch.hypotheses
        backbone_rows = batch.lists.spread(backbones)
        in_hypothesis = align(words, words, np.stack([np.arange(len(words)), backbone_rows])).matched
        # With all its other words blanked, a hypothesis can only be matched by the partners of these.
        blanked = Ragged(np.where(in_hypothesis.tokens, words.tokens, -1).astype(np.int32), words.offsets)
        in_backbone = align(words, blanked, np.stack([backbone_rows, np.arange(len(words))])).matched
        old, new = _between_matches(in_backbone), _between_matches(in_hypothesis)
        edits = cls(old._replace(rows=backbone_rows[old.rows]), new)
        return edits.take((old.ends > old.starts) | (new.ends > new.starts))

    def take(self, chosen: np.ndarray) -> "Edits":
        """Return the edits that a mask or indices choose."""
        return Edits(self.old.take(chosen), self.new.take(chosen))

    def group_equal(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Group the edits that put the same text at the same span, given each edit's new text.

        Returns each edit's group number, and each group's first edit.
        """
        groups = self.old.rows
        for part in self.old.starts, self.old.ends, np.asarray(pc.dictionary_encode(texts).indices):
            groups, first = distinct(pair(groups, part))
        return groups, first


def _between_matches(matched: Ragged) -> Spans:
    """Return, for each sentence with m matched words, the m + 1 runs of words around them."""
    matches = Ragged(matched.positions, matched.offsets).filter(matched.tokens > 0)
    return Spans(
        np.arange(len(matches)).repeat(matches.lengths + 1),
        np.insert(matches.tokens + 1, matches.offsets[:-1], 0),
        np.insert(matches.tokens, matches.offsets[1:], matched.lengths),
    )


def in_characters(runs: Spans, batch: Batch, words: Spans) -> Spans:
    """Convert runs of words to spans of characters, given the span of every word of the batch."""
    first_words = batch.hypotheses.offsets[runs.rows]
    nonempty = runs.ends > runs.starts
    starts, ends = np.zeros((2, len(nonempty)), np.int64)
    starts[nonempty] = words.starts[(first_words + runs.starts)[nonempty]]
    ends[nonempty] = words.ends[(first_words + runs.ends - 1)[nonempty]]
    return Spans(runs.rows, starts, ends)
