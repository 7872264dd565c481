"""The words that an N-best list gives for each source position. Unaligned words share one position."""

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
    """Group the words that are equal and aligned to the same source position. Each group is called a link."""
    return Types.of(context.batch, pair(context.batch.hypotheses.tokens, alignment(context) + 1))


@shared
def link_frequencies(context: Context) -> np.ndarray:
    """Return for each word the share of its list that has its link."""
    return same_source(context).support(frequency_weights(context))


@shared
def source_slots(context: Context) -> np.ndarray:
    """Return each link's source position, numbered through the batch."""
    first, starts = same_source(context).first, offsets_of(context.source.lengths + 1)
    return first.spread(starts[:-1]) + alignment(context)[first.tokens] + 1


@dataclass(frozen=True, eq=False)
class LinkPairs:
    """Each link, paired with the links at its source position in each top hypothesis."""

    links: np.ndarray  # the link, for each pair
    others: Ragged  # the other link, in TOP rows for each link
    hypotheses: np.ndarray  # how many top hypotheses each link's list has

    def mean_best(self, values: np.ndarray) -> np.ndarray:
        """Return for each link its pairs' highest value in a top hypothesis, averaged over those."""
        best = self.others.max(values).reshape(-1, TOP)
        return (best.sum(1) / self.hypotheses).astype(np.float32)


@shared
def pairs_with_top(context: Context) -> LinkPairs:
    """Pair each link with those that the top hypotheses have at its source position."""
    lists, links, slot = context.batch.lists, same_source(context), source_slots(context)
    top = np.flatnonzero(lists.positions < TOP)
    top_links = links.ids.take(top)
    cells = TOP * slot[top_links.tokens] + top_links.spread(lists.positions[top])
    first_pairs = distinct(pair(cells, top_links.tokens))[1]
    sizes = np.bincount(cells[first_pairs], minlength=TOP * (slot.max(initial=0) + 1))
    by_cell = Ragged(top_links.tokens[first_pairs[cells[first_pairs].argsort()]], offsets_of(sizes))
    others = by_cell.take((TOP * slot[:, None] + np.arange(TOP)).ravel())
    return LinkPairs(others.rows // TOP, others, links.first.spread(np.minimum(lists.lengths, TOP)))


@shared
def top_agreements(context: Context) -> np.ndarray:
    """Return for each word the share of the top hypotheses that have its link."""
    lists = context.batch.lists
    return same_source(context).support(
        (lists.positions < TOP) / lists.spread(np.minimum(lists.lengths, TOP))
    )


@shared
def choices(context: Context) -> dict[str, np.ndarray]:
    """Return statistics of the words that the list has at each word's source position, by name."""
    links, slot = same_source(context), source_slots(context)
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
    return {name: links.gather(values) for name, values in by_link.items()}
