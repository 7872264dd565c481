"""The search, against enumeration of every derivation."""

import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import cemt
from cemt.ops import launch
from cemt.smt import Search, System
from cemt.smt.scores import SCORE_NAMES
from support.toy import entries

ORIENTATIONS = "monotone", "swap", "jump"


def random_system(seed):
    """Few words and no rhyme or reason, so that many derivations spell one sentence."""
    rng = random.Random(seed)
    sources = [[rng.choice("abcdef") for _ in range(rng.randint(1, 4))] for _ in range(25)]
    targets = [
        [word * 2 if rng.random() < 0.8 else "xx" for word in source] + ["yy"] * rng.randint(0, 1)
        for source in sources
    ]
    for target in targets[::3]:
        rng.shuffle(target)
    system = System.train(
        [*map(" ".join, sources)], [*map(" ".join, targets)], order=rng.randint(1, 4), longest=3
    )
    return replace(system, weights={name: rng.uniform(-0.5, 1) for name in SCORE_NAMES})


def derivations(table, words, window, covered=frozenset()):
    if len(covered) == len(words):
        yield []
        return
    gap = min(set(range(len(words))) - covered)
    for start in range(gap, len(words)):
        for end in range(start + 1, len(words) + 1):
            if covered.isdisjoint(range(start, end)) and (start == gap or end - gap <= window):
                for entry in table.get(tuple(words[start:end]), []):
                    for rest in derivations(table, words, window, covered | set(range(start, end))):
                        yield [(start, end, entry), *rest]


def scored(derivation, length):
    """The text, and all scores but the language model's."""
    scores, before, nothing = Counter(), (-1, 0, [0] * 6), ((), {}, [0] * 6, [])
    for start, end, (_, phrase_scores, orientations, _) in [*derivation, (length, length + 1, nothing)]:
        orientation = 0 if start == before[1] else 1 if end == before[0] else 2
        scores.update(phrase_scores)
        scores.update(
            {
                ORIENTATIONS[orientation]: orientations[orientation],
                f"next_{ORIENTATIONS[orientation]}": before[2][3 + orientation],
            }
        )
        scores["distortion"] += abs(start - before[1])
        before = start, end, orientations
    return " ".join(word for _, _, entry in derivation for word in entry[0]), scores


def exhaustive(system, words, window):
    """Each sentence's best total, with the scores that gave it."""
    candidates = [
        scored(derivation, len(words)) for derivation in derivations(entries(system), words, window)
    ]
    best = {}
    for (text, scores), lm in zip(candidates, system.lm.score([text for text, _ in candidates]), strict=True):
        scores["lm"] = lm * math.log(10)
        total = sum(weight * scores[name] for name, weight in system.weights.items())
        if text not in best or total > best[text][0]:
            best[text] = total, scores
    return best


@pytest.mark.parametrize("seed", range(12))
def test_without_pruning_the_list_is_that_of_enumeration(seed):
    rng, window = random.Random(seed), (0, 2, 3, 60)[seed % 4]
    system = replace(random_system(seed), search=Search(100_000, window))
    words = rng.sample("abcdef", {0: 5, 2: 4}.get(window, 3))
    expected = exhaustive(system, words, window)
    [nbest] = system.nbest([" ".join(words)], 20_000)
    assert nbest[0].features["search_pruned"] == 0
    assert len(expected) > 1 and sorted(hypothesis.text for hypothesis in nbest) == sorted(expected)
    assert [hypothesis.score for hypothesis in nbest] == pytest.approx(
        sorted((best[0] for best in expected.values()), reverse=True), abs=1e-4
    )
    for hypothesis in nbest:
        assert hypothesis.score == pytest.approx(expected[hypothesis.text][0], abs=1e-4)
        assert hypothesis.features["lm"] == pytest.approx(expected[hypothesis.text][1]["lm"], abs=1e-4)
    assert {name: nbest[0].features[name] for name in SCORE_NAMES} == pytest.approx(
        {name: expected[nbest[0].text][1][name] for name in SCORE_NAMES}, abs=1e-4
    )
    assert system.nbest([" ".join(words)], 7) == [nbest[:7]]


@pytest.mark.parametrize("beam", [1, 3, 30])
def test_with_pruning_each_hypothesis_is_a_derivation(beam):
    system, rng = replace(random_system(1), search=Search(beam, 4)), random.Random(beam)
    sources, table = (
        [[rng.choice("abcdef") for _ in range(length)] for length in (1, 7, 20, 150)],
        entries(system),
    )
    for words, nbest in zip(sources, system.nbest([*map(" ".join, sources)], 50), strict=True):
        assert len({hypothesis.text for hypothesis in nbest}) == len(nbest)
        assert all(np.diff([hypothesis.score for hypothesis in nbest]) <= 1e-9)
        for hypothesis in nbest:
            steps, links = [], []
            for first, last, start, end, _ in hypothesis.alignment.phrases:
                target = tuple(hypothesis.text.split()[start : end + 1])
                [entry] = [entry for entry in table[tuple(words[first : last + 1])] if entry[0] == target]
                steps.append((first, last + 1, entry))
                links += [(first + link, start + i) for i, link in enumerate(entry[3]) if link >= 0]
            text, scores = scored(steps, len(words))
            assert sorted(i for first, stop, _ in steps for i in range(first, stop)) == list(
                range(len(words))
            )
            assert (text, links) == (hypothesis.text, hypothesis.alignment.links)
            assert all(
                hypothesis.features[name] == pytest.approx(scores[name], abs=1e-3)
                for name in SCORE_NAMES[:-1]
            )
            assert hypothesis.score == pytest.approx(
                sum(system.weights[name] * hypothesis.features[name] for name in SCORE_NAMES)
            )
    assert nbest[0].features["search_pruned"] > 0
    assert nbest[0].features["search_expanded"] <= beam * (len(words) + 1)


def test_a_sentence_depends_on_neither_its_neighbours_nor_the_threads(monkeypatch):
    system, rng = random_system(2), random.Random(0)
    sources = [" ".join(rng.choices("abcdefg", k=rng.randint(0, 12))) for _ in range(700)]
    together = system.nbest(sources, 3)
    monkeypatch.setattr(launch, "THREADS", 1)
    assert [system.nbest([source], 3)[0] for source in sources[::25]] == together[::25]


LECTURE = {"he": {"il": 1}, "it": {"il": 1}, "thinks": {"croit": 1}, "grows": {"croit": 1}}


def test_il_croit(data):
    english = (data / "newstest2010-fr-en/bitext.en", data / "wmt22-zh-en/reference-A.en")
    lm = cemt.LanguageModel.train([line for path in english for line in path.read_text().split("\n")])
    system = System.of(cemt.Dictionary.of(LECTURE), lm)
    assert system.translate(["il croit"]) == ["he thinks"]
    [nbest] = system.nbest(["il croit"], 100)
    texts = [hypothesis.text for hypothesis in nbest]
    assert len(set(texts)) == 8 and {"thinks he", "it grows"} < set(texts)
    assert [hypothesis.score for hypothesis in nbest] == pytest.approx(
        lm.score(texts) * math.log(10), abs=1e-4
    )


def test_the_word_model_is_source_channel():
    sources = ["robe rouge", "la robe", "la voiture rouge", "la voiture", "une robe", "une voiture"]
    targets = ["red dress", "the dress", "the red car", "the car", "a dress", "a car"]
    system, channel = System.train(sources, targets, model="words"), cemt.Dictionary.train(targets, sources)
    [[best, *_]] = system.nbest(["une robe rouge"], 5)
    words = ("une", "a"), ("robe", "dress"), ("rouge", "red")
    translation = sum(math.log(channel.probability(french, given=english)) for french, english in words)
    assert best.text == "a red dress" and best.alignment.links == [(0, 0), (2, 1), (1, 2)]
    assert best.score == pytest.approx(translation + math.log(10) * system.lm.score([best.text])[0], abs=1e-4)
    assert [name for name in best.features if not name.startswith("search_")] == ["lm", "source_given_target"]
