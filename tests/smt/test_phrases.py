"""Phrase extraction against its definition, and tuning."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from cemt.ops import Ragged
from cemt.smt import System
from cemt.smt.extraction import Side, consistent_pairs, extract
from cemt.smt.scores import PHRASE_SCORES
from cemt.smt.tuning import log_bleu
from support.toy import entries, parallel


@st.composite
def aligned(draw):
    source, target = (draw(st.lists(st.integers(0, 3), max_size=6)) for _ in range(2))
    cells = list(product(range(len(source)), range(len(target))))
    return source, target, sorted(draw(st.sets(st.sampled_from(cells), max_size=6))) if cells else []


def sides(pairs):
    for i in 0, 1:
        sentences = Ragged.of([pair[i] for pair in pairs])
        linked = [sentences.offsets[n] + link[i] for n, pair in enumerate(pairs) for link in pair[2]]
        yield Side(sentences, 4, np.array(linked, np.int32))


def spans(length, longest):
    return [
        range(start, stop)
        for start in range(length)
        for stop in range(start + 1, min(start + longest, length) + 1)
    ]


def naive_pairs(source, target, links, longest):
    for source_span, target_span in product(spans(len(source), longest), spans(len(target), longest)):
        inside = [(s in source_span, t in target_span) for s, t in links]
        if (True, True) in inside and all(a == b for a, b in inside):
            yield source_span, target_span


@given(st.lists(aligned(), min_size=1, max_size=4), st.integers(1, 4))
def test_pairs_are_those_that_no_link_leaves(pairs, longest):
    source, target = sides(pairs)
    expected = [
        [
            source.sentences.offsets[n] + source_span.start,
            len(source_span),
            target.sentences.offsets[n] + target_span.start,
            len(target_span),
        ]
        for n, pair in enumerate(pairs)
        for source_span, target_span in naive_pairs(*pair, longest)
    ]
    extracted = np.concatenate(list(consistent_pairs(source, target, longest)), axis=1)
    assert sorted(extracted.T.tolist()) == sorted(expected)


def test_scores_of_a_worked_example():
    """0 1 is a b twice and b a once; 0 is once c; the last 2 has no link."""
    straight = [0, 1], [0, 1], [(0, 0), (1, 1)]
    pairs = [straight, straight, ([0, 1], [1, 0], [(0, 1), (1, 0)]), ([0, 2], [2], [(0, 0)])]
    extracted = extract(*sides(pairs), 2)
    ngrams, nodes, phrases = extracted.ngrams, extracted.nodes, extracted.phrases(np.arange(len(extracted)))
    names = {
        node: (*([ngrams.last_words[parent]] if parent >= 0 else []), ngrams.last_words[node])
        for node, parent in enumerate(ngrams.parents)
    }
    rows = {(names[node], tuple(phrases.words[row])): row for row, node in enumerate(nodes)}
    counts = Counter(
        (tuple(source[i] for i in source_span), tuple(target[i] for i in target_span))
        for source, target, links in pairs
        for source_span, target_span in naive_pairs(source, target, links, 2)
    )
    scores = defaultdict(dict)
    for (pair, row), (column, name) in product(rows.items(), enumerate(PHRASE_SCORES)):
        scores[name][pair] = phrases.scores[row, column]
    assert scores["rare"] == pytest.approx({pair: 1 / count for pair, count in counts.items()})
    assert scores["target_given_source"][(0,), (0,)] == pytest.approx(math.log((3 - 0.75 + 0.75 * 2 / 6) / 4))
    assert scores["source_given_target"][(0,), (2,)] == pytest.approx(
        math.log((1 - 0.75 + 0.75 * 2 * 2 / 6) / 2)
    )
    assert scores["lexical_target_given_source"][(0, 1), (1, 0)] == pytest.approx(math.log(3 / 4))
    assert scores["unlinked_source"][(0, 2), (2,)] == 1
    assert phrases.take([rows[(0, 1), (1, 0)]]).links.tolist() == [1, 0]
    before = np.array([2, 1, 0]) + 1.5 * (np.array([9, 1, 1]) + 1) / 14
    assert np.exp(phrases.orientations[rows[(0,), (0,)], :3]) == pytest.approx(before / before.sum())


def test_a_large_text_loses_only_long_source_phrases_that_occur_once(monkeypatch):
    sources, targets = parallel(60)
    whole = entries(System.train(sources, targets, tokenize="none"))
    monkeypatch.setattr("cemt.smt.extraction.LARGE_TEXT", 100)
    pruned = entries(System.train(sources, targets, tokenize="none"))
    sentences = [source.lower().split() for source in sources]
    counts = Counter(
        tuple(words[span.start : span.stop]) for words in sentences for span in spans(len(words), 5)
    )
    assert set(pruned) == {phrase for phrase in whole if len(phrase) < 3 or counts[phrase] > 1} != set(whole)


def test_log_bleu_is_sacrebleus_and_its_gradient_is_right():
    sums = np.array([7000.0, 4000, 2500, 1000, 9000, 8000, 7000, 6000])
    for length in 8000, 10_000:
        value, gradient = log_bleu(sums, length)
        expected = sacrebleu.BLEU.compute_bleu(sums[:4].tolist(), sums[4:].tolist(), 9000, length).score
        assert 100 * math.exp(value) == pytest.approx(expected, rel=1e-3)
        assert gradient == pytest.approx(
            [log_bleu(sums + step, length)[0] - value for step in np.eye(8)], rel=1e-2
        )


def test_tuning_mends_bad_weights():
    system, (sources, references) = System.train(*parallel(300)), parallel(80, seed=2)
    system = replace(system, weights={**system.weights, "lm": -0.2, "words": 3.0})
    before, after = (
        sacrebleu.corpus_bleu(candidate.translate(sources), [references]).score
        for candidate in (system, system.tuned(*parallel(80, seed=1)))
    )
    assert before < 80 and after > 90
