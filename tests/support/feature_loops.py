"""Plain loops over hypotheses, to compare features with."""

from support.features import LISTS, context_of, features


def columns_of(level, lists=LISTS):
    return features(level, context_of(lists))


def each_hypothesis():
    """Yield each hypothesis' source, rank and words, and the words of all its list."""
    for source, hypotheses in LISTS:
        texts = [h.text.split() for h in hypotheses]
        for rank, words in enumerate(texts):
            yield source, rank, words, texts
