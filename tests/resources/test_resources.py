"""The dictionary and the language model, against naive twins, NLTK and KenLM."""

import gzip
import random

import numpy as np
import pytest
from nltk.translate import AlignedSent, IBMModel1

from cemt.corpus.text import read_texts
from cemt.errors import InputError
from cemt.resources import Dictionary, LanguageModel
from support import naive


def sentences(count, seed, words=30):
    """Some are empty, and some words are much commoner than others."""
    rng, names = random.Random(seed), [f"w{i}" for i in range(words)]
    weights = [1 / (i + 1) ** 1.5 for i in range(words)]
    return [rng.choices(names, weights, k=rng.randrange(8)) for _ in range(count)]


def lines(text):
    return "".join(" ".join(sentence) + "\n" for sentence in text)


@pytest.mark.parametrize("empty_word", [True, False])
@pytest.mark.parametrize("iterations", [0, 1, 5])
def test_dictionary_equals_naive(write, iterations, empty_word):
    source, target = sentences(30, 0), sentences(30, 1)
    model = Dictionary.train(
        write("s", lines(source)), write("t", lines(target)), iterations, empty_word=empty_word
    )
    expected = naive.model1(list(zip(source, target, strict=True)), iterations, "" if empty_word else None)
    assert {(t, s): model.probability(t, s or None) for t, s in expected} == pytest.approx(expected)


def test_dictionary_equals_nltk_without_repeats(write):
    source, target = sentences(30, 0), [list(dict.fromkeys(sentence)) for sentence in sentences(30, 1)]
    model = Dictionary.train(write("s", lines(source)), write("t", lines(target)))
    pairs = list(map(AlignedSent, target, source))
    table = IBMModel1(pairs, 5).translation_table
    expected = {(t, s): table[t][s] for pair in pairs for t in pair.words for s in [None, *pair.mots]}
    assert {cell: model.probability(*cell) for cell in expected} == pytest.approx(expected, abs=1e-9)


def test_start_without_the_empty_word(write):
    source = write("s", "here our house\nhere our dog\nhere our street\n")
    target = write("t", "hier unser Haus\nhier unser Hund\nhier unsere Straße\n")
    model = Dictionary.train(source, target, 0, empty_word=False)
    assert model.probability("Hund", "our") == pytest.approx(1 / 6)
    assert model.probability("unser", "Street") == model.probability("Katze", "our") == 0
    assert model.probability("unsere", "Street") == pytest.approx(1 / 3)


def test_dictionary_of_files_out_of_step(write):
    with pytest.raises(InputError, match="source, line 2"):
        Dictionary.train(write("source", "a\nb\n"), write("target", "x\n"))


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("size", [3, 150])
def test_language_model_equals_naive(write, order, size):
    text = [*sentences(size, 0), ["w0"]]  # Empty lines at the end of a file are no sentences.
    probability, known = naive.kneser_ney(text, order), {word for sentence in text for word in sentence}

    def score(sentence):
        words = ["<s>", *(word if word in known else "<unk>" for word in sentence), "</s>"]
        return sum(np.log10(probability(words[i], words[:i])) for i in range(1, len(words)))

    tests = [*text[:3], *sentences(10, 1), ["w0", "new", "w1"]]
    scores = LanguageModel.train(write("text", lines(text)), order).score(lines(tests).splitlines())
    assert scores == pytest.approx(list(map(score, tests)), abs=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("context", ["", "w0", "w0 w0 w1", "w1 new"])
def test_probabilities_sum_to_one(write, order, context):
    text = sentences(150, 0)
    path = write("text", lines(text))
    model = LanguageModel.train(path, order)
    following = [*sorted({word for sentence in text for word in sentence}), "new"]
    path = write("tests", lines([[context], *([context, word] for word in following)]))
    (tests,) = read_texts([path], model.tokenizer)
    predictions = model.predict(tests)
    logprobs = np.append(predictions.words[tests.sentences.offsets[2:] - 1], predictions.ends[0])
    assert (10**logprobs).sum() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_kenlm_reads_our_arpa(write, tmp_path, order):
    kenlm = pytest.importorskip("kenlm")
    model = LanguageModel.train(write("text", lines(sentences(150, 0))), order)
    model.write_arpa(tmp_path / "model.arpa")
    peer, tests = kenlm.Model(str(tmp_path / "model.arpa")), lines(sentences(50, 1, 60)).splitlines()
    assert model.score(tests) == pytest.approx(list(map(peer.score, tests)), abs=1e-4)


def test_real_arpa_scores_as_kenlm(data, write):
    kenlm = pytest.importorskip("kenlm")
    path = data / "hansard-fr-en/english.arpa.gz"
    peer = kenlm.Model(str(write("model.arpa", gzip.decompress(path.read_bytes()))))
    tests = (data / "hansard-fr-en/reference.en").read_text("utf-8").splitlines()
    scores = LanguageModel.read_arpa(path, tokenize="none", lowercase=False).score(tests)
    assert scores == pytest.approx(list(map(peer.score, tests)), abs=1e-3)


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("text", ["", "\n", lines(sentences(50, 0)) + '<a b="c"> <s> é\n'], ids=len)
def test_arpa_round_trip(write, tmp_path, name, order, text):
    model, tests = LanguageModel.train(write("text", text), order), ["", "w0 w1 new", '<a b="c"> é']
    model.write_arpa(tmp_path / name)
    assert np.isfinite(model.score(tests)).all()
    assert LanguageModel.read_arpa(tmp_path / name).score(tests) == pytest.approx(model.score(tests))


ARPA = """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-2 <unk>
-99 <s> -0.5
-1 </s>
-0.75 a -0.25

\\2-grams:
-0.125 <s> a

\\end\\
"""


def test_backing_off(write):
    scores = LanguageModel.read_arpa(write("model", ARPA)).score(["a", "b a", ""])
    assert scores.tolist() == [-0.125 - 0.25 - 1, -0.5 - 2 - 0.75 - 0.25 - 1, -0.5 - 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ARPA, "", "model has no .data. line"),
        ("\\end\\\n", "", "model, line 13: the file stops"),
        ("ngram 2=1", "", "model, line 1: the sections"),
        ("1=4", "1=5", "model, line 5: there are 4 1-grams"),
        ("-0.75", "x", "model, line 9: this is not"),
        ("-0.25", "x", "model, line 9: this is not"),
        ("<s> a", "a", "model, line 12: this is not"),
        ("<s> a", "<s> b", "model has no 1-gram for 'b'"),
    ],
)
def test_arpa_errors(write, old, new, message):
    with pytest.raises(InputError, match=message):
        LanguageModel.read_arpa(write("model", ARPA.replace(old, new)))


def test_repetitive_real_text(data):
    model = LanguageModel.train(data / "europarl-fr-en/corpus.en.gz")
    fluent, jumbled = model.score(["the debate is closed .", "closed the . is debate"])
    assert -np.inf < jumbled < fluent < 0
