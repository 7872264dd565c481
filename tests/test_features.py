"""Features against naive loops, and what every family must keep to."""

import random
import re
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import kenlm
import naive
import numpy as np
import pyarrow as pa
import pytest
from scipy.special import softmax

from cemt.corpus import Batch, Bitext, Hypothesis, Lists, Text, Tokenizer, Vocabulary
from cemt.features import FAMILIES, GROUPS, LEVELS, Context, Inputs, extract, select
from cemt.features.inputs import RESOURCES
from cemt.ops import Ragged
from cemt.resources import Encoder, Resources, WordNet
from cemt.resources.bundle import FLOOR

rng = random.Random(0)


def sentence(words):
    return rng.choices(words, k=rng.randint(1, 6))


def hypothesis(words):
    logprobs = [-rng.random() for _ in range(len(words) + 1)]
    scores = {"lm": rng.random(), "search_pruned": 10 * sum(logprobs) + 15}
    return Hypothesis(" ".join(words), -200 - 3 * rng.random(), None, logprobs, scores)


PAIRS = [(sentence("vwxyz"), sentence("abcde")) for _ in range(20)]
ORDINARY = [(sentence("vwxyza"), [hypothesis(sentence("abcf,7")) for _ in range(n)]) for n in (6, 2, 9)]
ODD = {
    "all empty": [([], [hypothesis([])])],
    "empty source": [([], [hypothesis("ab"), hypothesis("b")])],
    "empty hypotheses": [(["x"], [hypothesis([]), hypothesis("a"), hypothesis([])])],
    "one line": [(["x", "y"], [hypothesis("ab")])],
    "duplicates": [(["x"], [hypothesis("aab")] * 3)],
}
LISTS = ORDINARY + [own for lists in ODD.values() for own in lists]
HYPOTHESES = [(source, h.text.split()) for source, own in LISTS for h in own]


class Letters(Encoder):
    """Each character is a piece, with a fixed vector."""

    def _encode(self, texts):
        vectors = np.sin(np.arange(2 * 256 * 3)).reshape(2, 256, 3).astype(np.float32)
        states = [vectors[:, list(text.encode())] for text in texts]
        return [
            SimpleNamespace(pieces=own, mean=own.sum(1), ends=np.arange(own.shape[1]) + 1) for own in states
        ]


@cache
def resources():
    def text(sentences):
        vocabulary = Vocabulary()
        return Text(vocabulary, Tokenizer().encode(pa.array(map(" ".join, sentences)), vocabulary))

    senses, hypernyms = Ragged.of([[0, 1], [2], [3]]), Ragged.of([[3], [], [1], []])
    wordnet = WordNet(Vocabulary("abc"), senses, np.array([1, 0, 1], np.int16), hypernyms)
    trained = Resources.fit(Bitext(*map(text, zip(*PAIRS, strict=True))), Tokenizer())
    return replace(trained, wordnet=wordnet, encoder=Letters("letters", Tokenizer()))


def phrases_of(source, words):
    """Each phrase's source span and words. A phrase ends after `a`; with no source, nothing is linked."""
    if not source:
        return [(None, (word,)) for word in words]
    found = []
    for i, word in enumerate(words):
        if not i or (words[i - 1] == "a" and len(found) < len(source)):
            found.append(((len(found), min(len(found) + 1, len(source) - 1)), ()))
        found[-1] = found[-1][0], (*found[-1][1], word)
    return found


def batch_of(lists):
    given = Lists.given([" ".join(source) for source, _ in lists], [own for _, own in lists])
    phrases = [p for source, own in lists for h in own for p in phrases_of(source, h.text.split())]
    spans = [span[0] << 32 | span[1] if span else -1 for span, words in phrases for _ in words]
    rules = ["7" in words for _, words in phrases for _ in words]
    batch = Batch.of(given, Tokenizer())
    return replace(batch, phrases=np.array(spans, np.int64), rules=np.array(rules, np.int8))


def context_of(lists):
    return Context(batch_of(lists), resources(), Inputs.of([batch_of(LISTS)]))


def features(level, context):
    return extract(context, select(level, context.inputs, resources=RESOURCES).features)


def assert_columns(found, rows):
    for name in rows[0]:
        assert found[name] == pytest.approx([row[name] for row in rows], abs=1e-5), name


def competing_totals(hypotheses):
    """The totals, with -inf for an empty hypothesis beside one with words."""
    any_words = any(h.text for h in hypotheses)
    return np.array([h.score if h.text or not any_words else -np.inf for h in hypotheses])


def test_the_nine_word_features():
    def aligned(source, words):
        return [(i + len(words)) % (len(source) + 1) - 1 for i in range(len(words))]

    rows = []
    for source, own in LISTS:
        n, texts = len(own), [h.text.split() for h in own]
        totals = competing_totals(own)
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
    for _, own in LISTS:
        texts = [h.text.split() for h in own]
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


def mean(values):
    return np.mean(values) if values else 0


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
        columns, words = family.compute(context), context.batch.hypotheses
        assert sorted(columns) == sorted(feature.name for feature in family.features(["lm", "search_pruned"]))
        for name, values in columns.items():
            assert len(values) == len(words if family.level == "sentence" else words.tokens), (case, name)
            assert values.ndim == 1 + family.wide
            assert np.isfinite(values).all(), (case, name)


@pytest.mark.parametrize("level", LEVELS)
def test_a_list_does_not_depend_on_its_neighbours(level):
    alone = [features(level, context_of([own])) for own in LISTS]
    for name, values in features(level, context_of(LISTS)).items():
        assert values.tolist() == np.concatenate([own[name] for own in alone]).tolist(), name


def names(level, *options, **more):
    selection = select(level, Inputs.of([batch_of(LISTS)]), *options, **more, resources=RESOURCES)
    return [feature.name for feature in selection.features]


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


@pytest.mark.parametrize("level", LEVELS)
def test_features_without_their_inputs_are_left_out(level):
    batch = Batch.of(Lists.given(None, [["a b"], ["c"]]), Tokenizer())
    inputs = Inputs.of([batch])
    selection = select(level, inputs, resources=set())
    found = extract(Context(batch, Resources(), inputs), selection.features)
    assert found and not found.keys() & selection.left_out.keys()
    of_systems = {name for name, why in selection.left_out.items() if "several systems" in why}
    assert {*found, *selection.left_out} - of_systems == {
        re.sub(r"\..*", ".*", name) for name in names(level)
    }
    assert "needs the source text" in selection.left_out.values()
