"""The system's named scores, which with several systems say whose each hypothesis is, and those of words."""

import numpy as np

from cemt.features.context import Context, required, shared
from cemt.features.inputs import split_scores
from cemt.features.registry import Columns


@shared
def _all_scores(context: Context) -> Columns:
    names, scores = context.inputs.score_names, context.batch.scores
    matrix = scores.matrix(names) if scores else np.zeros((len(names), len(context.batch.hypotheses)))
    return dict(zip(names, matrix, strict=True))


def named_scores(context: Context) -> Columns:
    """Return each of the system's scores for each hypothesis, without the statistics of its search."""
    return {name: _all_scores(context)[name] for name in split_scores(context.inputs.score_names)[0]}


def search_statistics(context: Context) -> Columns:
    """Return each statistic of the system's search for each hypothesis, by its short name."""
    statistics = split_scores(context.inputs.score_names)[1]
    return {short_name: _all_scores(context)[name] for short_name, name in statistics.items()}


def by_system(context: Context) -> Columns:
    """Return for each system a mask of its hypotheses."""
    return {name: values != 0 for name, values in named_scores(context).items()}


def named_word_scores(context: Context) -> Columns:
    """Return each of the user's numbers for each word."""
    batch = context.batch
    by_name = dict(zip(batch.word_score_names, required(batch.word_scores).T, strict=True))
    return {name: by_name[name] for name in context.inputs.word_score_names}
