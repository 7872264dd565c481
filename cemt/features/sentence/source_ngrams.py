"""How frequent the source's n-grams are in the text that the resources were trained on."""

import numpy as np

from cemt.corpus import Text
from cemt.features.context import Context, required
from cemt.features.registry import Columns, family
from cemt.resources.ngram_counts import ORDER

_STATISTICS = {
    "log_count": "the mean log(1 + count) of the source's {n}-grams in the resources' source text",
    "unseen": "the share of the source's {n}-grams that the resources' text does not have",
    "rare": "the share of the source's {n}-grams in the resources' lowest frequency quartile",
    "frequent": "the share of the source's {n}-grams in the resources' highest frequency quartile",
}
_FEATURES = {
    f"source_{n}gram_{name}": description.format(n=n)
    for n in range(1, ORDER + 1)
    for name, description in _STATISTICS.items()
    if (n, name) != (1, "unseen")  # That is source_lm_unknown.
}


@family("sentence", "source", _FEATURES, needs=["resources"])
def source_ngrams(context: Context) -> Columns:
    ngram_counts = required(context.resources.source_counts)
    columns = {}
    for n, ngrams in enumerate(ngram_counts.lookup(Text(context.batch.vocabulary, context.source)), 1):
        counts = ngrams.tokens
        low, high = ngram_counts.quartiles[n - 1]
        values = np.log1p(counts), counts == 0, (counts > 0) & (counts <= low), counts > high
        for name, statistic in zip(_STATISTICS, values, strict=True):
            columns[f"source_{n}gram_{name}"] = ngrams.mean(statistic)
    return {name: context.batch.lists.spread(columns[name]) for name in _FEATURES}
