"""Going on from what a translator has typed."""

from unicodedata import normalize

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import cemt
from support.runs import RECORDS
from support.word_scores import sources_and_lists

ENGLISH = [
    "He thinks that we don't know.",
    "He thinks that we don't know.",
    "She believes (still) in the café.",
]
CHINESE = ["我认为他明天会来。", "我认为他明天会来。", "我觉得她今天不走。"]


@pytest.fixture(scope="module")
def estimator(example_model):
    return cemt.load(example_model)


@pytest.mark.parametrize(
    ("hypotheses", "typed", "proposal"),
    [
        (ENGLISH, "", "He thinks that we don't know."),
        (ENGLISH, "He th", "inks that we don't know."),
        (ENGLISH, "he thinks", " that we don't know."),
        (ENGLISH, "He thinks ", "that we don't know."),
        (ENGLISH, "He thinks that we don'", "t know."),
        (ENGLISH, "He thinks that we don't know.", ""),
        (ENGLISH, "He thinks that we don't know ", ""),
        (ENGLISH, "S", "he believes (still) in the café."),
        (ENGLISH, "She believes (st", "ill) in the café."),
        (ENGLISH, normalize("NFD", "She believes in the café"), "."),
        (ENGLISH, "Paul really thinks ", "that we don't know."),
        (ENGLISH, "He suppo", ""),
        (ENGLISH, "He supposes that ", "we don't know."),
        (CHINESE, "我认", "为他明天会来。"),
        (CHINESE, "我觉", "得她今天不走。"),
        (CHINESE, "我们想他", "明天会来。"),
        ([""], "", ""),
        (["", "a b"], "a", " b"),
    ],
)
def test_the_whole_continuation(estimator, hypotheses, typed, proposal):
    assert cemt.complete(estimator, "il croit", hypotheses, typed, threshold=0) == proposal


def test_it_goes_on_after_a_chinese_character_that_the_list_lacks(estimator):
    assert cemt.complete(estimator, "il croit", CHINESE, "我认为你", threshold=0).endswith("明天会来。")


def test_one_translation_is_proposed_while_its_words_are_together_likely_enough(estimator):
    source = RECORDS[0]["source"]
    text = RECORDS[0]["hypotheses"][0]["text"]
    words = estimator.score([source], [[text]])[0].words
    completer = cemt.Completer(estimator, source, [text])
    for word, confidence in zip(words, np.cumprod([word.p_correct for word in words]), strict=True):
        assert completer.complete("", threshold=confidence * (1 - 1e-9)) == text[: word.end]
        assert completer.complete("", threshold=confidence * (1 + 1e-9)) == text[: word.start].rstrip()
    with pytest.raises(cemt.InputError, match="between 0 and 1"):
        completer.complete("", threshold=50)


def test_a_higher_threshold_only_cuts_the_proposal_short(estimator):
    [source], [hypotheses] = sources_and_lists(RECORDS[3:4])
    completer = cemt.Completer(estimator, source, hypotheses)
    reference = RECORDS[3]["references"][0]
    proposals = [
        [completer.complete(reference[:n], threshold=threshold).casefold() for threshold in (0, 0.3, 1)]
        for n in range(len(reference))
    ]
    assert all(whole.startswith(part) and not nothing for whole, part, nothing in proposals)
    assert any(0 < len(part) < len(whole) for whole, part, _ in proposals)


def test_distances_are_those_of_each_prefix(estimator):
    texts = ["abcab", "", "cc", "babcbac"]
    completer = cemt.Completer(estimator, "", [" ".join(text) for text in texts])
    table = completer._distances(completer._vocabulary.lookup("bxcab"))
    for row, text in zip(table.tolist(), texts, strict=True):
        assert row[: len(text) + 1] == [Levenshtein.distance("bxcab", text[:n]) for n in range(len(text) + 1)]
