"""Sentence scores and word tags, against naive twins and worked examples."""

from dataclasses import replace
from math import log2

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cemt.corpus import Batch, Lists, Text, Tokenizer
from cemt.labels import Comparison, NistWeights, Threshold, label_records
from support import naive


def label(lists):
    """The record of each hypothesis, from each source's hypotheses and references."""
    hypotheses, references = zip(*lists, strict=True)
    batch = Batch.of(
        replace(Lists.from_translations(None, hypotheses), references=pa.array(references)), Tokenizer()
    )
    weights = NistWeights.count(Text(batch.vocabulary, batch.references).compact())
    return label_records(Comparison(batch, lambda: weights)).to_pylist()


sentences = st.lists(st.lists(st.sampled_from("aabbcd"), max_size=9).map(" ".join), min_size=1, max_size=3)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=4))
@example([([""], [""])])
@example([(["", "a"], ["", "b"]), (["a b a b a b a"], ["a b a b a b", "b a b a b a b a"])])
def test_labels_equal_naive(lists):
    records, everything = iter(label(lists)), [r.split() for _, texts in lists for r in texts]
    for n, (hypotheses, texts) in enumerate(lists):
        references = [reference.split() for reference in texts]
        for rank, words in enumerate(map(str.split, hypotheses)):
            alignments = [naive.align(words, reference) for reference in references]
            assert next(records) == {
                "id": n,
                "rank": rank,
                "werg": pytest.approx(min(d / (d + m) if d else 0 for d, m, _ in alignments)),
                "nist": pytest.approx(naive.nist(words, references, everything)),
                **{name: naive.word_tags(name, words, references) for name in ("pos", "wer", "per")},
            }


def test_worked_tags():
    (record,) = label([(["a c d b b"], ["a b c d"])])
    assert record["pos"] == [1, 0, 0, 0, 0]
    assert record["wer"] == [1, 1, 1, 0, 0]
    assert record["per"] == [1, 1, 1, 1, 0]
    assert record["werg"] == 3 / (3 + 3)


def test_worked_nist():
    """Of six reference words, `a` is two and `b` one; `b` follows `a` half the time."""
    short, clipped, _ = label([(["a b", "b b x"], ["a b c"]), (["x"], ["a d e"])])
    assert short["nist"] == pytest.approx(((log2(3) + log2(6)) / 2 + 1) * 0.5)  # two thirds of the length
    assert clipped["nist"] == pytest.approx(log2(6) / 3)


@pytest.mark.parametrize(
    ("measure", "rate", "value", "correct"),
    [("werg", 0.3, 2, 3), ("werg", 0.31, 3, 6), ("werg", 0, 0, 1), ("nist", 0.3, 7, 3), ("nist", 1, 0, 10)],
)
def test_threshold_at_a_rate(measure, rate, value, correct):
    scores = np.array([3.0, 9, 0, 3, 7, 1, 3, 8, 2, 6])
    threshold = Threshold.at_rate(measure, rate, len(scores), sorted(scores).__getitem__)
    assert (threshold.value, threshold.correct(scores).sum()) == (value, correct)


def test_threshold_states_its_definition():
    assert str(Threshold("werg", 0.25)) == "its WERg is at most 0.25"
    assert str(Threshold("nist", 7)) == "its NIST is at least 7"
