"""The system's own scores."""

import numpy as np

from cemt.features.consensus import gaps, posteriors, spreads
from cemt.features.context import Context, required
from cemt.features.registry import Columns, family
from cemt.features.scores import named_scores, search_statistics


def _per_word(context: Context, values: np.ndarray) -> np.ndarray:
    return values / (context.batch.hypotheses.lengths + 1)


@family(
    "sentence",
    "target",
    {
        "score.*": "one of the system's scores",
        "score_per_word.*": "one of the system's scores, over the length plus one",
    },
    needs=["scores"],
)
def scores(context: Context) -> Columns:
    by_name = named_scores(context)
    columns = {f"score.{name}": row for name, row in by_name.items()}
    return columns | {f"score_per_word.{name}": _per_word(context, row) for name, row in by_name.items()}


@family(
    "sentence",
    "target",
    {"search.*": "a statistic of the system's search, such as the hypotheses pruned, as ±log(1 + its size)"},
    needs=["search"],
)
def search(context: Context) -> Columns:
    return {
        f"search.{name}": np.copysign(np.log1p(np.abs(row)), row)
        for name, row in search_statistics(context).items()
    }


@family(
    "sentence",
    "target",
    {"total": "the system's total score", "total_per_word": "the total over the length plus one"},
    needs=["total"],
)
def total(context: Context) -> Columns:
    totals = required(context.batch.totals)
    return {"total": totals, "total_per_word": _per_word(context, totals)}


@family(
    "sentence",
    "target",
    {
        "total_gap": "log(1 + how far the total is below the list's best)",
        "total_spread": "log(1 + the standard deviation of the list's totals)",
        "posterior": "softmax of the totals over the list",
        "posterior_entropy": "the entropy of the softmax of the list's totals",
    },
    needs=["total", "list"],
)
def total_in_list(context: Context) -> Columns:
    lists, posterior = context.batch.lists, posteriors(context, 1)
    return {
        "total_gap": np.log1p(gaps(context)),
        "total_spread": np.log1p(spreads(context)),
        "posterior": posterior,
        "posterior_entropy": lists.spread(lists.sum(-posterior * np.log(np.maximum(posterior, 1e-30)))),
    }
