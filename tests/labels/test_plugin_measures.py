"""Measures that are registered from outside cemt."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from cemt.corpus import Batch, Label, Lists, Tokenizer
from cemt.errors import InputError
from cemt.labels import (
    MEASURES,
    Comparison,
    Segment,
    Threshold,
    label,
    register_sentence_measure,
    register_word_measure,
)


@pytest.fixture(autouse=True)
def without_the_tests_measure():
    yield
    for measures in MEASURES.values():
        measures.pop("mine", None)


def labels():
    """Those of the measure `mine` for three hypotheses, of which the last has no reference."""
    lists = Lists.from_translations(["Le chat", "Oui"], [["The cat", "A dog"], ["Yes"]])
    batch = Batch.of(replace(lists, references=pa.array([["The cat.", "A cat"], ["Yes"]])), Tokenizer())
    batch = replace(batch, labelled=np.array([Label.REFERENCE, Label.REFERENCE, 0], np.int8))
    return label(Comparison(batch, None), "mine").tolist()


@pytest.mark.parametrize("batched", [False, True])
def test_a_sentence_measure_gets_each_referenced_segment(batched):
    seen = []

    def score(segment):
        seen.append(segment)
        return len(segment.text)

    register = register_sentence_measure("mine", lower_is_better=True, title="length", batched=batched)
    register((lambda segments: list(map(score, segments))) if batched else score)
    assert labels() == pytest.approx([7, 5, np.nan], nan_ok=True)
    references = ["The cat.", "A cat"], [["the", "cat", "."], ["a", "cat"]]
    assert seen[1:] == [Segment("A dog", ["a", "dog"], *references, "Le chat", ["le", "chat"])]
    assert str(Threshold("mine", 6)) == "its length is at most 6"


def test_word_measures_tag_either_side():
    register_word_measure("mine", "…")(lambda s: [word in s.reference_words[1] for word in s.words])
    assert labels() == [0, 1, 1, 0, -1]
    del MEASURES["word"]["mine"]
    register_word_measure("mine", "…", level="source_word")(lambda s: [len(w) > 2 for w in s.source_words])
    assert labels() == [0, 1, 0, 1, -1]


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (lambda segment: [True], "1 values for the 2 words of the hypothesis 'The cat'"),
        (lambda segment: [0.5, 1], "gives the tag 0.5"),
        (lambda segment: ["OK", "BAD"], "not made of numbers"),
        (lambda segment: [np.nan, 1], "is nan"),
        (lambda segment: segment.nothing, r"test_plugin_measures.py, line \d+: .* AttributeError"),
    ],
)
def test_wrong_tags_are_refused(tags, message):
    register_word_measure("mine", "…")(tags)
    with pytest.raises(InputError, match=message):
        labels()


def test_names_must_be_new_unless_a_function_is_defined_again():
    for value in 1, 2:

        @register_sentence_measure("mine", lower_is_better=False)
        def mine(segment, value=value):
            return value

    assert labels()[0] == 2
    for name, message in (
        ("mine", "sentence measure mine"),
        ("per", "word measure per"),
        ("a b", "cannot name"),
    ):
        with pytest.raises(InputError, match=message):
            register_sentence_measure(name, lower_is_better=False)(lambda segment: 0)
    with pytest.raises(InputError, match="word or source_word, not 'sentence'"):
        register_word_measure("other", "…", level="sentence")
