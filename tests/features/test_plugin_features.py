"""`@family` as it is used from outside cemt."""

import numpy as np
import pytest

from cemt.corpus import Batch, Lists, Tokenizer
from cemt.errors import InputError
from cemt.features import FAMILIES, Context, Inputs, Kind, extract, family, select
from support.features import resources

BATCH = Batch.of(Lists.from_translations(["Le chat", "Oui"], [["The cat", "A big cat"], [""]]), Tokenizer())
MINE = {"mine": "what it is"}


@pytest.fixture(autouse=True)
def without_the_tests_families():
    families = list(FAMILIES)
    yield
    FAMILIES[:] = families


def computed(level):
    inputs = Inputs.of([BATCH])
    features = select(level, inputs, include=["mine"]).features
    return extract(Context(BATCH, resources(), inputs), features)["mine"].tolist()


@pytest.mark.parametrize(
    ("level", "compute", "expected"),
    [
        (
            "sentence",
            lambda c: [len(s) - len(t) for s, t in zip(c.sources, c.texts, strict=True)],
            [0, -2, 3],
        ),
        ("word", lambda c: [[word == "the" for word in words] for words in c.words], [1, 0, 0, 0, 0]),
        ("word", lambda c: [len(word) for words in c.words for word in words], [3, 3, 1, 3, 3]),
        ("word", lambda c: c.batch.capitals, [1, 0, 1, 0, 0]),
        ("source_word", lambda c: [list(map(len, words)) for words in c.source_words], [2, 4, 2, 4, 3]),
    ],
)
def test_values_may_be_lists_of_the_words_as_strings(level, compute, expected):
    family(level, "source_target", MINE, version=3)(lambda context: {"mine": compute(context)})
    assert computed(level) == expected
    assert (FAMILIES[-1].version, FAMILIES[-1].module, FAMILIES[-1].is_plugin) == (3, __name__, True)


def test_identities_may_be_strings():
    family("word", "target", MINE, kind=Kind.IDENTITY)(lambda context: {"mine": context.words})
    the, cat, a, big, cat_again = computed("word")
    assert cat == cat_again and len({the, cat, a, big}) == 4


def test_a_function_that_is_defined_again_replaces_its_family():
    for value in 1, 2:

        @family("sentence", "target", MINE)
        def mine(context, value=value):
            return {"mine": [value] * 3}

    assert computed("sentence") == [2, 2, 2]
    with pytest.raises(InputError, match=f"mine, which {__name__} has taken"):
        family("sentence", "target", MINE)(lambda context: {})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("words", "target", MINE), "the level 'words'. Choose from sentence, word, source_word"),
        (("word", "both", MINE), "the side 'both'. Choose from source, target, source_target"),
        (("word", "target", MINE, ["references"]), "the need 'references'. Choose from list, source"),
        (("word", "target", ["mine"]), "describe its features in a dict"),
        (("word", "target", {"my feature": ""}), "cannot name a feature 'my feature'"),
        (("word", "target", {"logprob": ""}), "logprob, which cemt.features.word.system has taken"),
        (("sentence", "target", {"score.lm": ""}), "has taken"),
        (("sentence", "target", {"rank": ""}), "which cemt has taken"),
    ],
)
def test_a_wrong_declaration_is_refused(arguments, message):
    count = len(FAMILIES)
    with pytest.raises(InputError, match=message):
        family(*arguments)(lambda context: {})
    assert len(FAMILIES) == count


@pytest.mark.parametrize(
    ("level", "returned", "message"),
    [
        ("sentence", [1, 2, 3], r"returns list. It must return a dict with the keys \['mine'\]"),
        ("sentence", {"other": [1, 2, 3]}, r"returns the keys \['other'\]"),
        ("sentence", {"mine": 1}, "is of type int"),
        ("sentence", {"mine": [1, 2]}, "has 2 values for 3 sentences"),
        ("word", {"mine": [1, 2, 3]}, "has 3 values for 5 words"),
        ("word", {"mine": [[1, 2, 3], [4, 5], []]}, "3 values for the 2 words of the hypothesis 'The cat'"),
        ("word", {"mine": [1, 2, np.nan, 4, 5]}, r"is nan for the hypothesis 'A big cat' \(id 0\)"),
        ("sentence", {"mine": [1, 2, 1e300]}, r"is 1e\+300 for the hypothesis '' \(id 1\)"),
        ("sentence", {"mine": [1, None, 3]}, "not made of numbers"),
        ("sentence", {"mine": ["1", "2", "3"]}, "not made of numbers"),
        ("sentence", {"mine": [[1], [2, 3], [4]]}, "not made of numbers"),
    ],
)
def test_wrong_values_are_refused(level, returned, message):
    family(level, "target", MINE)(lambda context: returned)
    with pytest.raises(InputError, match=message):
        computed(level)


def test_an_exception_is_reported_with_its_file_and_line():
    family("sentence", "target", MINE)(lambda context: {"mine": [1 / len(words) for words in context.words]})
    with pytest.raises(InputError, match=r"test_plugin_features.py, line \d+: .* ZeroDivisionError"):
        computed("sentence")


def test_resources_are_only_for_a_family_that_needs_them():
    """Otherwise it might get those of another list, which have seen its references."""
    family("sentence", "target", MINE)(lambda context: {"mine": [context.resources.forward is None] * 3})
    assert computed("sentence") == [1, 1, 1]
