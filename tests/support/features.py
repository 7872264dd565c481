"""Batches and assertions for the tests of features."""

import random
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import cemt
from cemt.corpus import Batch, Bitext, Hypothesis, Lists, Text, Tokenizer, Vocabulary
from cemt.features import Context, Inputs, extract, select
from cemt.features.inputs import RESOURCES
from cemt.ops import Ragged
from cemt.resources import Encoder, Resources, WordNet
from support.paths import FIXTURES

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
LISTS = ORDINARY + [nbest for lists in ODD.values() for nbest in lists]
HYPOTHESES = [(source, h.text.split()) for source, hypotheses in LISTS for h in hypotheses]


class Letters(Encoder):
    """Each character is a piece, with a fixed vector."""

    def _encode(self, texts):
        vectors = np.sin(np.arange(2 * 256 * 3)).reshape(2, 256, 3).astype(np.float32)
        states = [vectors[:, list(text.encode())] for text in texts]
        return [
            SimpleNamespace(pieces=state, mean=state.sum(1), ends=np.arange(state.shape[1]) + 1)
            for state in states
        ]


@cache
def resources():
    def text(sentences):
        vocabulary = Vocabulary()
        return Text(vocabulary, Tokenizer().encode(pa.array(map(" ".join, sentences)), vocabulary))

    senses, hypernyms = Ragged.of([[0, 1], [2], [3]]), Ragged.of([[3], [], [1], []])
    wordnet = WordNet(Vocabulary("abc"), senses, np.array([1, 0, 1], np.int16), hypernyms)
    trained = Resources.fit(Bitext(*map(text, zip(*PAIRS, strict=True))), Tokenizer())
    network = cemt.load(FIXTURES / "format-5/model").model.resources.network
    network = replace(network, encoder=replace(network.encoder, name=str(FIXTURES / "format-5/encoder")))
    return replace(trained, wordnet=wordnet, encoder=Letters("letters", Tokenizer()), network=network)


def phrases_of(source, words):
    """Each phrase's source span and words. A phrase ends after `a`; with no source, nothing is linked."""
    if not source:
        return [(None, (word,)) for word in words]
    phrases = []
    for i, word in enumerate(words):
        if not i or (words[i - 1] == "a" and len(phrases) < len(source)):
            phrases.append(((len(phrases), min(len(phrases) + 1, len(source) - 1)), ()))
        phrases[-1] = phrases[-1][0], (*phrases[-1][1], word)
    return phrases


def batch_of(lists):
    nbest_lists = Lists.from_translations(
        [" ".join(source) for source, _ in lists], [hypotheses for _, hypotheses in lists]
    )
    phrases = [
        p for source, hypotheses in lists for h in hypotheses for p in phrases_of(source, h.text.split())
    ]
    spans = [span[0] << 32 | span[1] if span else -1 for span, words in phrases for _ in words]
    rules = ["7" in words for _, words in phrases for _ in words]
    batch = Batch.of(nbest_lists, Tokenizer())
    words = [word for _, hypotheses in lists for h in hypotheses for word in h.text.split()]
    word_scores = np.array([[ord(word[0]) / 100] for word in words], np.float32).reshape(-1, 1)
    batch = replace(batch, word_scores=word_scores, word_score_names=("code",))
    return replace(batch, phrases=np.array(spans, np.int64), rules=np.array(rules, np.int8))


def context_of(lists):
    return Context(batch_of(lists), resources(), Inputs.of([batch_of(LISTS)]))


def features(level, context):
    return extract(context, select(level, context.inputs, resources=RESOURCES).features)


def assert_columns(columns, rows):
    for name in rows[0]:
        assert columns[name] == pytest.approx([row[name] for row in rows], abs=1e-5), name


def competing_totals(hypotheses):
    """The totals, with -inf for an empty hypothesis beside one with words."""
    any_words = any(h.text for h in hypotheses)
    return np.array([h.score if h.text or not any_words else -np.inf for h in hypotheses])


def mean(values):
    return np.mean(values) if values else 0


def names(level, *options, **more):
    selection = select(level, Inputs.of([batch_of(LISTS)]), *options, **more, resources=RESOURCES)
    return [feature.name for feature in selection.features]
