"""Features against naive loops, and what every family must keep to."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax

from cemt.corpus import Batch, Lists, Tokenizer
from cemt.features import FAMILIES, GROUPS, Context, Inputs, extract, select
from cemt.features.lexicon import alignment
from cemt.levels import LEVELS
from cemt.resources import Resources
from cemt.resources.bundle import FLOOR
from support import naive
from support.features import (
    HYPOTHESES,
    LISTS,
    ODD,
    PAIRS,
    assert_columns,
    batch_of,
    competing_totals,
    context_of,
    features,
    mean,
    names,
    resources,
)


def test_the_nine_word_features():
    def aligned(source, words):
        return [(i + len(words)) % (len(source) + 1) - 1 for i in range(len(words))]

    rows = []
    for source, hypotheses in LISTS:
        n, texts = len(hypotheses), [h.text.split() for h in hypotheses]
        totals = competing_totals(hypotheses)
        weights = {
            "frequency": np.full(n, 1 / n),
            "rank_frequency": np.array([2 * (n + 1 - r) / (n * (n + 1)) for r in range(1, n + 1)]),
            "posterior": softmax(totals),
            "posterior_flat": softmax(
                relative := (totals - totals.max()) / (totals[totals > -np.inf].std() or 1)
            ),
            "posterior_sharp": softmax(3 * relative),
        }
        links = [list(zip(words, aligned(source, words), strict=True)) for words in texts]
        for i, (word, position) in (item for linked in links for item in enumerate(linked)):
            has = {
                "any": [word in other for other in texts],
                "target": [other[i : i + 1] == [word] for other in texts],
                "source": [(word, position) in other for other in links],
            }
            rows.append({f"{w}_{m}": weights[w] @ has[m] for w in weights for m in has})
    alignment = np.array([j for pair in HYPOTHESES for j in aligned(*pair)], np.int32)
    batch = replace(batch_of(LISTS), alignment=alignment)
    assert_columns(features("word", Context(batch, resources(), Inputs.of([batch]))), rows)


def test_centre_hypothesis():
    rows = []
    for _, hypotheses in LISTS:
        texts = [h.text.split() for h in hypotheses]
        distances = np.array([[naive.edit_distance(a, b) for b in texts] for a in texts])
        centre, unit = distances.sum(1).argmin(), np.mean(list(map(len, texts))) + 1
        rows += [
            {
                "centre_distance": row[centre] / unit,
                "centre_radius": distances[centre].mean() / unit,
                "centre_mean_distance": row.mean() / unit,
                "centre_top_distance": row[0] / unit,
            }
            for row in distances
        ]
    assert_columns(features("sentence", context_of(LISTS)), rows)


def test_model1_both_ways():
    def logprobs(table, words, given):
        table = {cell: p for cell, p in table.items() if p >= FLOOR}
        return [np.log(max(mean([table.get((w, g), 0) for g in ["", *given]]), FLOOR)) for w in words]

    forward, backward = naive.model1(PAIRS, 5, ""), naive.model1([pair[::-1] for pair in PAIRS], 5, "")
    rows = [
        {"model1_forward": mean(logprobs(forward, t, s)), "model1_backward": mean(logprobs(backward, s, t))}
        for s, t in HYPOTHESES
    ]
    assert_columns(features("sentence", context_of(LISTS)), rows)
    rows = [
        {"model1": value, "model1_sentence": mean(logprobs(forward, t, s))}
        for s, t in HYPOTHESES
        for value in logprobs(forward, t, s)
    ]
    assert_columns(features("word", context_of(LISTS)), rows)


def test_language_model_features_equal_kenlm(tmp_path):
    kenlm = pytest.importorskip("kenlm")

    def scored(side, sentences):
        getattr(resources(), f"{side}_lm").write_arpa(tmp_path / side)
        model = kenlm.Model(str(tmp_path / side))
        for words in sentences:
            logprobs, orders, unknown = np.array(list(model.full_scores(" ".join(words)))).T
            unigrams = [model.score(word, bos=False, eos=False) for word in words]
            yield logprobs, [*(orders * (1 - unknown))[:-1], 0], unigrams

    for side, sentences in zip(("source", "target"), zip(*HYPOTHESES, strict=True), strict=True):
        rows = [
            {
                f"{side}_lm": logprobs.mean(),
                f"{side}_lm_unigram": mean(unigrams),
                f"{side}_lm_unknown": mean([order == 0 for order in orders[:-1]]),
                f"{side}_lm_bigrams": mean([order >= 2 for order in orders[:-1]]),
                f"{side}_lm_trigrams": mean([order >= 3 for order in orders[:-1]]),
            }
            for logprobs, orders, unigrams in scored(side, sentences)
        ]
        assert_columns(features("sentence", context_of(LISTS)), rows)
    rows = [
        {
            "lm": logprobs[i],
            "lm_next": logprobs[i + 1],
            "lm_unigram": unigram,
            "lm_order": orders[i],
            "lm_next_order": orders[i + 1],
        }
        for logprobs, orders, unigrams in scored("target", sentences)
        for i, unigram in enumerate(unigrams)
    ]
    assert_columns(features("word", context_of(LISTS)), rows)


def test_counts():
    rows = [
        {
            "source_length": np.log1p(len(source)),
            "length_ratio": np.log((len(words) + 1) / (len(source) + 1)),
            "target_punctuation": mean([word == "," for word in words]),
            "target_numbers": mean([word == "7" for word in words]),
            "target_repeats": mean([word in words[:i] for i, word in enumerate(words)]),
            "copied_words": mean([word in source for word in words]),
        }
        for source, words in HYPOTHESES
    ]
    assert_columns(features("sentence", context_of(LISTS)), rows)
    rows = [
        {
            "count": np.log(words.count(word)),
            "occurrence": np.log(words[:i].count(word) + 1),
            "sentence_length_ratio": np.log((len(words) + 1) / (len(source) + 1)),
            "is_last": float(i == len(words) - 1),
            "is_copy": float(words[:i].count(word) < source.count(word)),
        }
        for source, words in HYPOTHESES
        for i, word in enumerate(words)
    ]
    assert_columns(features("word", context_of(LISTS)), rows)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_families_give_their_names_and_finite_values(family):
    for case, lists in (ODD | {"together": LISTS}).items():
        context = context_of(lists)
        if "alignment" in family.needs:
            context = replace(context, batch=replace(context.batch, alignment=alignment(context)))
        columns, rows = family.compute(context), LEVELS[family.level].rows(context.batch)
        declared = family.features(["lm", "search_pruned"], ["code"])
        assert sorted(columns) == sorted(feature.name for feature in declared)
        for name, values in columns.items():
            assert len(values) == len(rows.tokens), (case, name)
            assert values.ndim == 1 + family.wide
            assert np.isfinite(values).all(), (case, name)


@pytest.mark.parametrize("level", LEVELS)
def test_a_list_does_not_depend_on_its_neighbours(level):
    alone = [features(level, context_of([nbest])) for nbest in LISTS]
    for name, values in features(level, context_of(LISTS)).items():
        expected = np.concatenate([columns[name] for columns in alone]).tolist()
        is_batched = name.startswith("network_")  # A batch's shape decides the order of float sums.
        assert values.tolist() == (pytest.approx(expected, abs=1e-4) if is_batched else expected), name


@pytest.mark.parametrize("level", LEVELS)
def test_groups_divide_the_features(level):
    groups = {group: names(level, group) for group in GROUPS}
    assert len(set(groups["all"])) == len(groups["all"])
    for division in "source target source_target", "base_dependent base_independent", "nbest single":
        assert sorted(name for group in division.split() for name in groups[group]) == sorted(groups["all"])
    assert set() < set(groups["base"]) < set(groups["base_dependent"])


def test_include_and_exclude():
    assert names("sentence", include=["score.*", "total"]) == ["score.lm", "total"]
    assert names("sentence", "base", include=["total*"], exclude=["*_word"]) == ["total"]


@pytest.mark.parametrize("level", ["sentence", "word"])
def test_features_without_their_inputs_are_left_out(level):
    batch = Batch.of(Lists.from_translations(None, [["a b"], ["c"]]), Tokenizer())
    inputs = Inputs.of([batch])
    selection = select(level, inputs, resources=set())
    columns = extract(Context(batch, Resources(), inputs), selection.features)
    assert columns and not columns.keys() & selection.left_out.keys()
    of_systems = {name for name, why in selection.left_out.items() if "several systems" in why}
    assert {*columns, *selection.left_out} - of_systems == {
        re.sub(r"\..*", ".*", name) for name in names(level)
    }
    assert "needs the source text" in selection.left_out.values()
