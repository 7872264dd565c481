"""Features of source words against naive loops."""

from collections import Counter
from dataclasses import replace

import numpy as np

from cemt.corpus import Batch, Lists, Tokenizer
from cemt.features import Context, Inputs, extract, select
from cemt.resources import Resources
from cemt.resources.bundle import FLOOR
from support import naive
from support.features import HYPOTHESES, LISTS, PAIRS, assert_columns, context_of, features, mean

FORWARD, BACKWARD = (
    {cell: p for cell, p in naive.model1(pairs, 5, "").items() if p >= FLOOR}
    for pairs in (PAIRS, [pair[::-1] for pair in PAIRS])
)
KNOWN = {word for source, _ in PAIRS for word in source}


def mutual(word, source_word):
    return np.sqrt(FORWARD.get((word, source_word), 0) * BACKWARD.get((source_word, word), 0))


def soft_links(source, words):
    """Return [words, source words]: each link's weight, and its share of its word."""
    weights = np.zeros((len(words), len(source)))
    for i, word in enumerate(words):
        for j, source_word in enumerate(source):
            affinity = mutual(word, source_word) + 0.5 * (word == source_word)
            affinity += 0.0001 if source_word in KNOWN else 0.003
            weights[i, j] = affinity * np.exp(-5 * abs((j + 0.5) / len(source) - (i + 0.5) / len(words)))
    return weights, weights / (weights.sum(1, keepdims=True) + 0.001)


def test_model1_and_counts():
    rows = [
        {
            "model1": np.log(max(mean([BACKWARD.get((word, given), 0) for given in ["", *words]]), FLOOR)),
            "model1_best": np.log(max([FLOOR, *(BACKWARD.get((word, given), 0) for given in words)])),
            "model1_forward_mass": min(sum(FORWARD.get((other, word), 0) for other in words), 1),
            "model1_mutual": max((mutual(other, word) for other in words), default=0),
            "count": np.log(source.count(word)),
            "is_last": float(j == len(source) - 1),
            "is_copied": float(source[:j].count(word) < words.count(word)),
            "lm_unknown": float(word not in KNOWN),
            "sentence_length_ratio": np.log((len(words) + 1) / (len(source) + 1)),
        }
        for source, words in HYPOTHESES
        for j, word in enumerate(source)
    ]
    assert_columns(features("source_word", context_of(LISTS)), rows)


def test_what_the_linked_words_say():
    rows = []
    for source, hypotheses in LISTS:
        texts = [hypothesis.text.split() for hypothesis in hypotheses]
        links = [soft_links(source, words) for words in texts]
        best = [
            [words[i] for i in (weights * shares).argmax(0)] if words else [None] * len(source)
            for words, (weights, shares) in zip(texts, links, strict=True)
        ]
        for n, (words, (_, shares)) in enumerate(zip(texts, links, strict=True)):
            probabilities = np.exp(hypotheses[n].token_logprobs[:-1])
            for j, column in enumerate(shares.T):
                weights = column / column.sum() if words else column
                choices = np.array(list(Counter(each[j] for each in best).values())) / len(texts)
                rows.append(
                    {
                        "coverage": np.log(0.05 + column.sum()),
                        "probability": weights @ probabilities,
                        "word_score.code": weights @ [ord(word[0]) / 100 for word in words],
                        "frequency_any": weights @ [mean([word in text for text in texts]) for word in words],
                        "agreement_share": mean([each[j] == best[n][j] for each in best]),
                        "agreement_entropy": -choices @ np.log(choices),
                    }
                )
    assert_columns(features("source_word", context_of(LISTS)), rows)


def test_cognates_and_the_systems_alignment_need_no_resources():
    batch = Batch.of(Lists.from_translations(["un président Ré"], [["a a president", "Ré"]]), Tokenizer())
    batch = replace(batch, alignment=np.array([0, 0, -1, 2], np.int32))
    inputs = Inputs.of([batch])
    columns = extract(
        Context(batch, Resources(), inputs), select("source_word", inputs, resources=set()).features
    )
    expected = zip([0, 14 / 15, 0, 0, 0, 1], [2, 0, 0, 0, 0, 1], strict=True)
    assert_columns(columns, [{"cognate": c, "aligned_words": np.log1p(count)} for c, count in expected])


def test_without_a_source_there_are_none():
    selection = select(
        "source_word", Inputs.of([Batch.of(Lists.from_translations(None, [["a"]]), Tokenizer())])
    )
    assert not selection.features and all("the source text" in why for why in selection.left_out.values())
