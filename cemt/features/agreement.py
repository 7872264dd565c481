"""The words that an N-best list gives for each source position. Unaligned words share a position."""

from dataclasses import dataclass

import numpy as np

from cemt.features.consensus import Types, frequency_weights
from cemt.features.context import Context, shared
from cemt.features.lexicon import alignment
from cemt.ops.hashing import distinct, pair
from cemt.ops.ragged import Ragged, offsets_of

TOP = 3  # hypotheses


@shared
def same_source(context: Context) -> Types:
    """The same word, aligned to the same source position: a link."""
    return Types.of(context.batch, pair(context.batch.hypotheses.tokens, alignment(context) + 1))


@shared
def link_frequencies(context: Context) -> np.ndarray:
    return same_source(context).support(frequency_weights(context))


@shared
def slots(context: Context) -> np.ndarray:
    """Each link's source position, numbered through the batch."""
    first, starts = same_source(context).first, offsets_of(context.source.lengths + 1)
    return first.spread(starts[:-1]) + alignment(context)[first.tokens] + 1


@dataclass(frozen=True, eq=False)
class Rivals:
    """Each link, paired with those of its source position in each top hypothesis."""

    own: np.ndarray  # the link, for each pair
    others: Ragged  # the other link, in TOP rows for each link
    hypotheses: np.ndarray  # how many top hypotheses each link's list has

    def mean_best(self, values: np.ndarray) -> np.ndarray:
        """For each link, the mean over the top hypotheses of its highest value with a link of theirs."""
        best = self.others.max(values).reshape(-1, TOP)
        return (best.sum(1) / self.hypotheses).astype(np.float32)


@shared
def rivals(context: Context) -> Rivals:
    lists, links, slot = context.batch.lists, same_source(context), slots(context)
    top = np.flatnonzero(lists.positions < TOP)
    given = links.ids.take(top)
    cells = TOP * slot[given.tokens] + given.spread(lists.positions[top])
    once = distinct(pair(cells, given.tokens))[1]
    sizes = np.bincount(cells[once], minlength=TOP * (slot.max(initial=0) + 1))
    by_cell = Ragged(given.tokens[once[cells[once].argsort()]], offsets_of(sizes))
    others = by_cell.take((TOP * slot[:, None] + np.arange(TOP)).ravel())
    return Rivals(others.rows // TOP, others, links.first.spread(np.minimum(lists.lengths, TOP)))


@shared
def top_agreements(context: Context) -> np.ndarray:
    """For each word, the share of the top hypotheses that have its link."""
    lists = context.batch.lists
    return same_source(context).support(
        (lists.positions < TOP) / lists.spread(np.minimum(lists.lengths, TOP))
    )


@shared
def choices(context: Context) -> dict[str, np.ndarray]:
    """For each word, how the list's words at its source position are distributed, and its own part."""
    links, slot = same_source(context), slots(context)
    counts = links.counts
    shares = counts / np.bincount(slot, counts)[slot]
    most = np.zeros(slot.max(initial=0) + 1, counts.dtype)
    np.maximum.at(most, slot, counts)
    by_link = {
        "share": shares,
        "majority": counts == most[slot],
        "entropy": np.bincount(slot, -shares * np.log(shares))[slot],
        "variety": np.log(np.bincount(slot)[slot]),
    }
    return {name: links.each(values) for name, values in by_link.items()}
