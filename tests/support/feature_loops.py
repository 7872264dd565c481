"""Plain loops over hypotheses, to compare features with."""

from support.features import LISTS, context_of, features


def found(level, lists=LISTS):
    return features(level, context_of(lists))


def each_hypothesis():
    """Its source, its rank, its words, and those of all its list."""
    for source, own in LISTS:
        texts = [h.text.split() for h in own]
        for rank, words in enumerate(texts):
            yield source, rank, words, texts
