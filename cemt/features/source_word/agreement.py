"""Whether the other hypotheses of an N-best list translate a source word as this one does."""

import numpy as np

from cemt.features.consensus import bigram_frequencies, word_frequencies
from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.features.source_links import link, source_indices, source_rows
from cemt.ops.hashing import distinct, pair


@family(
    "source_word",
    "source_target",
    {
        "agreement_share": "the share of the list in which the same word is linked to it most strongly",
        "agreement_entropy": "the entropy of the list's words that are linked to it most strongly",
        "agreement_coverage": "how many more words are linked to it than in the list on average",
        "agreement_strength": "how much stronger its strongest link is than in the list on average",
        "frequency_any": "the mean share of the list that has the words linked to it",
        "frequency_bigram": "the mean share of the list that has them after the same word",
        "frequency_sentence": "the mean share of the list that has each word of the hypothesis",
        "list_size": "the log of the number of hypotheses",
        "list_rank": "log(1 + the hypothesis' rank)",
    },
    needs=["list", "resources"],
)
def agreement(context: Context) -> Columns:
    batch, rows, indices = context.batch, source_rows(context), source_indices(context)
    links = link(context, word_frequencies(context), bigram_frequencies(context))
    sizes = rows.spread(batch.lists.spread(batch.lists.lengths))

    def list_mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(indices, values)[indices] / sizes

    choices, _ = distinct(pair(indices, links.of_best(batch.hypotheses.tokens, -1) + 1))
    shares = np.bincount(choices)[choices] / sizes
    return {
        "agreement_share": shares,
        "agreement_entropy": list_mean(-np.log(shares)),
        "agreement_coverage": links.coverage - list_mean(links.coverage),
        "agreement_strength": links.strength - list_mean(links.strength),
        "frequency_any": links.means[0],
        "frequency_bigram": links.means[1],
        "frequency_sentence": rows.spread(batch.hypotheses.mean(word_frequencies(context))),
        "list_size": np.log(sizes),
        "list_rank": rows.spread(np.log1p(batch.lists.positions)),
    }
