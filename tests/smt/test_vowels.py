import gzip
from itertools import product

import pytest

import cemt
from cemt.smt import VowelRestorer, remove_vowels
from support.runs import cli

TEXT = [
    "The stock climbed, and Wall Street was still promoting it.",
    "A group of 29 directors began to sell their stock.",
    "It is a stick to stack tea on.",
    "I was stuck at NASA in Ohio.",
]


def test_a_word_of_vowels_alone_stays():
    assert remove_vowels("I see a  T-shirt, eau!") == "I s a  T-shrt, eau!"


def test_only_vowels_are_added():
    restorer = VowelRestorer.train(TEXT)
    assert restorer.restore([remove_vowels(line) for line in TEXT]) == TEXT
    assert restorer.restore(["", " A  grp\tf 31 (DRCTRS) 猫 stack &amp;"]) == [
        "",
        " A  group\tof 31 (DIRECTORS) 猫 stack &amp;",
    ]
    assert restorer.restore(["stcks", "xq"])[0] in ("stocks", "sticks", "stacks", "stucks")


def test_the_choice_is_the_likeliest_sentence():
    lm, restorer = cemt.LanguageModel.train(TEXT, 3), VowelRestorer.train(TEXT, 3)
    choices = {"stck": ["stock", "stick", "stack", "stuck"], "t": ["it", "to", "tea", "at"], "ws": ["was"]}
    for words in product(choices, repeat=3):
        sentences = [" ".join(choice) for choice in product(*map(choices.get, words))]
        assert lm.score(restorer.restore([" ".join(words)]))[0] == pytest.approx(
            lm.score(sentences).max(), abs=1e-5
        )


def test_command_on_captions(data, write, capsys):
    train, expected = data / "multi30k-fr-en/train.en.gz", (data / "multi30k-fr-en/val.en").read_text()
    source = write("source.gz", gzip.compress("\n".join(map(remove_vowels, expected.split("\n"))).encode()))
    assert cli("smt", "vowels", "--train", train, "--source", source) == 0
    restored = capsys.readouterr().out
    wrong = [a != b for a, b in zip(restored.split(), expected.split(), strict=True)]
    assert restored.count("\n") == expected.count("\n") and sum(wrong) / len(wrong) < 0.042


@pytest.mark.parametrize("text", [["猫"], ["a"], ["12 ."]])
def test_text_that_teaches_nothing(text):
    assert VowelRestorer.train(text).restore(["th ct"]) == ["th ct"]
