"""What WordNet says of each word."""

import numpy as np

from cemt.features.agreement import pairs_with_top, same_source
from cemt.features.context import Context, required, shared


@shared
def _forms(context: Context) -> np.ndarray:
    return context.batch.vocabulary.cached(required(context.resources.wordnet).lookup)


@shared
def polysemies(context: Context) -> list[np.ndarray]:
    """Return for each word log(1 + its senses), and log(1 + its tagged senses)."""
    counts = required(context.resources.wordnet).polysemy(_forms(context))
    return [row.take(context.batch.hypotheses.tokens) for row in np.log1p(counts).astype(np.float32)]


@shared
def similarities(context: Context) -> np.ndarray:
    """Return each word's mean similarity to the top hypotheses' words for its source position.

    The most similar of several counts, and none gives 0. A word is like itself, in WordNet or not.
    """
    links, pairs = same_source(context), pairs_with_top(context)
    forms = _forms(context)[context.batch.hypotheses.tokens[links.first.tokens]]
    values = np.ones(len(pairs.links), np.float32)
    differ = pairs.links != pairs.others.tokens
    values[differ] = required(context.resources.wordnet).similarity(
        forms[pairs.links[differ]], forms[pairs.others.tokens[differ]]
    )
    return links.gather(pairs.mean_best(values))
