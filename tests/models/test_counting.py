"""Naive Bayes and the priors of categorical features, against direct counts."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from cemt.features import Inputs, select
from cemt.models.calibration import sigmoid
from cemt.models.naive_bayes import Coder, NaiveBayes, discounted
from cemt.store import Table
from cemt.training.cross_priors import CrossPriors


def smoothed(event, events, possible, b):
    """Return an event's probability by absolute discounting, as in section 3.2 of the paper."""
    seen = len(set(events))
    if event not in events:
        return b / len(events) * seen / (possible - seen)
    return (events.count(event) - (b if seen < possible else 0)) / len(events)


@pytest.mark.parametrize("names", [["size", "phrase"], ["word", "size", "phrase"]])
def test_naive_bayes_is_the_papers_formula(names):
    rng, b = np.random.default_rng(0), 0.3
    labels = rng.integers(2, size=60)
    train = {
        "word": rng.integers(20, size=60),
        "size": rng.integers(3, size=60).astype(np.float32),
        "phrase": rng.integers(4, size=60) + labels,
    }
    test = {"word": np.arange(24), "size": np.arange(24, dtype=np.float32) % 3, "phrase": np.arange(24) % 7}
    coders = {name: Coder(np.unique(train[name])) for name in names}
    coders["size"] = Coder.quantiles(train["size"], 20)
    parts = [
        ({name: train[name][rows] for name in names}, labels[rows])
        for rows in np.array_split(np.arange(60), 3)
    ]
    scorer = NaiveBayes.fit(coders, parts, b)

    def joint(i, c):
        word_labels = labels[train["word"] == test["word"][i]].tolist() if "word" in names else []
        p = smoothed(c, word_labels or labels.tolist(), 2, b)
        for name, possible in ("size", 3), ("phrase", 5 + 1):  # New phrases are one more value.
            p *= smoothed(test[name][i], train[name][labels == c].tolist(), possible, b)
        return p

    expected = [joint(i, 1) / (joint(i, 0) + joint(i, 1)) for i in range(24)]
    assert sigmoid(scorer(test)) == pytest.approx(expected)


def test_nothing_is_discounted_unless_something_is_unseen():
    actual = discounted(np.array([[1, 2, 5], [3, 0, 1]]), 0.5)
    np.testing.assert_allclose(actual, [[1 / 8, 2 / 8, 5 / 8], [2.5 / 4, 1 / 4, 0.5 / 4]])


def test_bins_hold_equal_shares():
    values = np.random.default_rng(0).normal(size=100).astype(np.float32)
    assert np.bincount(Coder.quantiles(values, 5)(values)).tolist() == [20] * 5


@pytest.mark.parametrize("uncounted", [(), (3, 11)])
def test_priors_equal_a_naive_count_that_leaves_out_the_rows_own_source(uncounted):
    rng, sources, trained = np.random.default_rng(0), np.arange(40) // 2, np.arange(40) < 34
    sizes = rng.integers(1, 4, 40)
    indices = np.array([(n, rank, i) for n in range(40) for rank in range(sizes[n]) for i in range(3)])
    words, labels = rng.integers(50, size=len(indices)), rng.integers(2, size=len(indices))
    lists = indices[:, 0]
    table = Table(*indices.T, {"word": words}, {"per": labels}, np.empty(0))
    counted = trained & ~np.isin(sources, uncounted)
    data = SimpleNamespace(
        cross_fit_blocks=lambda train: np.where(train, sources * 10 // 17, 10), counted=lambda train: counted
    )
    fold = SimpleNamespace(split=SimpleNamespace(train=trained), examples=SimpleNamespace(data=data))
    task = SimpleNamespace(fold=fold, merits=lambda rows: rows.labels["per"] - 0.4)
    features = select("word", Inputs(frozenset()), include=["word"]).features

    def count(rows):
        return CrossPriors.count(
            task, features, [rows.take(lists < 15), rows.take((lists >= 15) & trained[lists])]
        )

    priors = count(table)
    columns, block = priors.columns(table), priors.block_of[lists]
    for i, word in enumerate(words):
        weights = (counted[lists] & (block != block[i]) & (words == word)) / sizes[lists]
        assert columns["word"][i] == pytest.approx(weights @ (labels - 0.4) / (weights.sum() + 3), abs=1e-5)
        assert columns["word:seen"][i] == pytest.approx(np.log1p(weights.sum()), abs=1e-5)
    held_out = ~trained[lists]
    assert priors.priors["word"](words[held_out])[0] == pytest.approx(columns["word"][held_out])
    for source in set(range(17)) - set(uncounted):
        of_source = sources[lists] == source
        flipped = count(replace(table, labels={"per": labels ^ of_source})).columns(table)["word"]
        assert flipped[of_source] == pytest.approx(columns["word"][of_source], abs=1e-6)
        assert flipped != pytest.approx(columns["word"], abs=1e-6)
