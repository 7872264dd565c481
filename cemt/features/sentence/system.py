"""The system's own scores."""

import numpy as np

from cemt.features.consensus import gaps, posteriors, spreads
from cemt.features.context import Context, present
from cemt.features.registry import Columns, family


def _per_word(context: Context, values: np.ndarray) -> np.ndarray:
    return values / (context.batch.hypotheses.lengths + 1)


@family(
    "sentence",
    "target",
    {"score.*": "one of the system's scores", "score_per_word.*": "that score over the length plus one"},
    needs=["scores"],
)
def scores(context: Context) -> Columns:
    names, given = context.inputs.score_names, context.batch.scores
    matrix = given.matrix(names) if given else np.zeros((len(names), len(context.batch.hypotheses)))
    columns = {f"score.{name}": row for name, row in zip(names, matrix, strict=True)}
    return columns | {
        f"score_per_word.{name}": row for name, row in zip(names, _per_word(context, matrix), strict=True)
    }


@family(
    "sentence",
    "target",
    {"total": "the system's total score", "total_per_word": "the total over the length plus one"},
    needs=["total"],
)
def total(context: Context) -> Columns:
    totals = present(context.batch.totals)
    return {"total": totals, "total_per_word": _per_word(context, totals)}


@family(
    "sentence",
    "target",
    {
        "total_gap": "log(1 + how far the total is below the list's best)",
        "total_spread": "log(1 + the standard deviation of the list's totals)",
        "posterior": "softmax of the totals over the list",
        "posterior_entropy": "the entropy of that softmax",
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


@family(
    "sentence",
    "target",
    {
        "logprob_mean": "the mean log-probability of the words and the end",
        "logprob_min": "the lowest log-probability of a word",
        "logprob_end": "the log-probability of the end of the sentence",
    },
    needs=["logprobs"],
)
def logprobs(context: Context) -> Columns:
    words, values, ends = (
        context.batch.hypotheses,
        present(context.batch.logprobs),
        present(context.batch.end_logprobs),
    )
    return {
        "logprob_mean": _per_word(context, words.sum(values) + ends),
        "logprob_min": words.min(values),
        "logprob_end": ends,
    }
