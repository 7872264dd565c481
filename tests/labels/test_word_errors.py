"""The planted errors of one word, on model-written sentences."""

import pytest

from cemt.corpus import Tokenizer
from cemt.planting import plant


def planted(kind, texts, language="en", source="Une phrase quelconque."):
    """All that a kind makes of the first text, over some seeds. The other texts are its corpus."""
    errors = (
        plant([f"{source} {n}" for n in range(len(texts))], texts, [kind], Tokenizer(), language, seed)
        for seed in range(40)
    )
    return {error.text for of_seed in errors for error in of_seed if error.row == 0}


@pytest.mark.parametrize(
    ("kind", "language", "texts", "expected"),
    [
        ("opposite_word", "en", ["Before it rains.", "So be it."], {"After it rains."}),
        ("opposite_word", "en", ["It increases.", "It decreases."], {"It decreases."}),
        ("opposite_word", "en", ["It is likely.", "It is unlikely."], {"It is unlikely."}),
        ("opposite_word", "zh", ["价格 上升 了", "好"], {"价格 下降 了"}),
        ("added_negation", "en", ["It is red.", "So be it."], {"It is not red."}),
        ("added_negation", "en", ["We moved.", "We move."], {"We did not move.", "We didn't move."}),
        ("added_negation", "sw", ["Ni nyekundu.", "Sawa."], set()),
        ("dropped_word", "en", ["A black horse.", "So be it."], {"A horse.", "A black."}),
        ("dropped_word", "en", ["Save", "So be it."], set()),
        ("foreign_word", "en", ["A word.", "So be it."], {"A phrase.", "A quelconque."}),
        (
            "fitting_word",
            "en",
            ["We are singing.", "We are dancing.", "We are eating.", "We are singers.", "So nothing."],
            {"We are dancing.", "We are eating."},
        ),
        ("added_word", "en", ["A horse.", "So very tired."], {"A tired horse."}),
    ],
)
def test_worked_examples(kind, language, texts, expected):
    assert planted(kind, texts, language) == expected


def test_shuffling_keeps_the_words():
    text = "one two three four five six seven"
    results = planted("shuffled", [text, "So be it."])
    assert len(results) > 5 and all(sorted(result.split()) == sorted(text.split()) for result in results)
