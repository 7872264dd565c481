"""The language model and its commands, against a naive back-off, KenLM and `lmplz`."""

import gzip
import itertools
import random
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from cemt.cli import main
from cemt.corpus import Text, Vocabulary
from cemt.errors import InputError
from cemt.ops.backoff import NO_CONTEXT, advance
from cemt.resources import LanguageModel
from support import naive

ODD = '<s> </s> <unk> <UNK> <a b="c"> <a\tb="c"> \\data\\ \\end\\ '
ODD += "# -1.5 é e\u0301 猫 a\rb\x0bc\xa0d &amp;lt; &lt;\n"


def sentences(count, seed, words=30):
    rng, names = random.Random(seed), [f"w{i}" for i in range(words)]
    weights = [1 / (i + 1) ** 1.2 for i in range(words)]
    return [" ".join(rng.choices(names, weights, k=rng.randrange(10))) for _ in range(count)]


def lines(texts):
    return "".join(f"{text}\n" for text in texts)


@pytest.fixture
def kenlm():
    return pytest.importorskip("kenlm")


@pytest.fixture
def lm(capsys):
    """Run a command, and give its output and its messages."""

    def lm(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(["smt", "lm", *map(str, arguments)])
        assert stop.value.code == status
        return capsys.readouterr()

    return lm


def numbers(printed):
    return [float(line) for line in printed.out.splitlines()]


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_written_model_sums_to_one(write, tmp_path, order):
    text = sentences(200, 0, words=10)
    LanguageModel.train(write("text", lines(text)), order).write_arpa(tmp_path / "model")
    model = LanguageModel.read_arpa(tmp_path / "model")
    following = [*(f"w{i}" for i in range(10)), "new", "</s>"]
    for context in [
        "",
        "<s>",
        "w0 new",
        "new w0",
        "w9 w9 w9 w9",
        *text[:4],
        *(f"<s> {sentence}" for sentence in text[4:8]),
    ]:
        assert sum(model.probability(word, given=context) for word in following) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("order", [1, 3, 5])
def test_probability_and_perplexity_equal_naive(write, order):
    text, tests = sentences(60, 0, words=8), ["w0 new w1", "", "w1 w0 w0 w2"]
    model = LanguageModel.train(write("text", lines(text)), order)
    probability = naive.kneser_ney([sentence.split() for sentence in text], order)
    assert model.probability("W1", given="<s> w0") == pytest.approx(
        probability("w1", ["<s>", "w0"]), rel=1e-5
    )
    assert model.probability("</s>", given="w0") == pytest.approx(probability("</s>", ["w0"]), rel=1e-5)
    padded = [["<s>", *sentence.replace("new", "<unk>").split(), "</s>"] for sentence in tests]
    each = np.array(
        [probability(sentence[i], sentence[:i]) for sentence in padded for i in range(1, len(sentence))]
    )
    for perplexity in model.perplexity(tests), model.perplexity(write("tests", lines(tests))):
        assert (perplexity.sentences, perplexity.words, perplexity.unknown) == (3, 7, 1)
        assert float(perplexity) == pytest.approx(each.prod() ** (-1 / 10), rel=1e-5)
        assert perplexity.without_unknown == pytest.approx(np.delete(each, 1).prod() ** (-1 / 9), rel=1e-5)


def test_probability_takes_one_word(write):
    with pytest.raises(InputError, match="is 2 words"):
        LanguageModel.train(write("text", "a b\n")).probability("a b")


@pytest.mark.skipif(not shutil.which("lmplz"), reason="lmplz is not on the PATH")
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_perplexity_as_lmplz(write, tmp_path, order):
    text, tests = write("text", lines(sentences(3000, 0, words=3000))), sentences(300, 1, words=3000)
    files = ["--text", text, "--arpa", tmp_path / "peer", "-T", tmp_path]
    subprocess.run(["lmplz", "-o", str(order), "-S", "100M", "--discount_fallback", *files], check=True)
    expected = LanguageModel.read_arpa(tmp_path / "peer").perplexity(tests)
    perplexity = LanguageModel.train(text, order).perplexity(tests)
    assert perplexity.with_unknown == pytest.approx(expected.with_unknown, rel=0.01)
    assert perplexity.without_unknown == pytest.approx(expected.without_unknown, rel=0.01)


@pytest.mark.parametrize("order", [1, 2, 3, 5, 6])
@pytest.mark.parametrize(
    "text", ["", "\n", "w0\n", "w0 w0\n" * 9, ODD, ODD + lines(sentences(150, 0))], ids=len
)
@pytest.mark.parametrize("options", [[], ["--tokenize=none", "--keep-case"]], ids=len)
def test_kenlm_loads_every_model(lm, kenlm, write, tmp_path, order, text, options):
    path, tests = tmp_path / "model.arpa", sentences(20, 1, words=40)
    lm("train", write("text", text), "--order", order, "--output", path, *options)
    peer = kenlm.Model(str(path))
    printed = lm("score", path, write("tests", lines(tests)))
    assert numbers(printed) == pytest.approx(list(map(peer.score, tests)), abs=1e-4)
    assert LanguageModel.read_arpa(path).ngrams.order == order or not text.strip()


@pytest.mark.parametrize("tokenize", ["unicode", "none"])
@pytest.mark.parametrize("lowercase", [True, False])
def test_a_file_keeps_its_words_and_how_they_were_cut(write, tmp_path, tokenize, lowercase):
    text = "The cat's mat, the cat's mat. " + ODD.split("<UNK>")[1]
    model = LanguageModel.train(write("text", text), tokenize=tokenize, lowercase=lowercase)
    model.write_arpa(tmp_path / "model")
    loaded = LanguageModel.read_arpa(tmp_path / "model")
    assert loaded.tokenizer == model.tokenizer and list(loaded.vocabulary) == list(model.vocabulary)
    assert loaded.perplexity([text]).unknown == 0
    assert loaded.score([text]) == pytest.approx(model.score([text]))


def pruned(seed, order=4):
    """Any n-grams, whose contexts and suffixes are often missing: a log-probability and a weight for each."""
    rng = random.Random(seed)
    ngrams = [(word,) for word in ["<unk>", "<s>", "</s>", *"abc"]]
    for n in range(2, order + 1):
        possible = itertools.product(["<s>", *"abc"], *["abc"] * (n - 2), [*"abc", "</s>"])
        ngrams += [ngram for ngram in possible if rng.random() < 0.35]
    return {
        ngram: (-rng.randrange(1, 64) / 16, rng.choice([0, -0.25, -1, 0.5]) * (len(ngram) < order))
        for ngram in ngrams
    }


def arpa(entries, order=4):
    sections = [[ngram for ngram in entries if len(ngram) == n + 1] for n in range(order)]
    text = "\\data\\\n" + lines(f"ngram {n}={len(section)}" for n, section in enumerate(sections, 1))
    for n, section in enumerate(sections, 1):
        text += f"\n\\{n}-grams:\n" + lines("{1}\t{0}  {2}".format(" ".join(k), *entries[k]) for k in section)
    return text + "\n\\end\\\n"


def back_off(entries, ngram):
    """The log-probability of an n-gram's last word, and the order that gave it."""
    if ngram in entries:
        return entries[ngram][0], len(ngram)
    logprob, order = back_off(entries, ngram[1:])
    return entries.get(ngram[:-1], (0, 0))[1] + logprob, order


@pytest.mark.parametrize("seed", range(8))
def test_pruned_models_back_off_as_naive(write, tmp_path, seed):
    entries, rng = pruned(seed), random.Random(seed)
    LanguageModel.read_arpa(write("model", arpa(entries))).write_arpa(tmp_path / "again")
    model, vocabulary = LanguageModel.read_arpa(tmp_path / "again"), Vocabulary()
    automaton, ids = model.automaton, {word: n for n, word in enumerate(model.vocabulary)}
    for _ in range(40):
        words = ("<s>", *rng.choices([*"aabbcc", "<unk>"], k=rng.randrange(9)), "</s>")
        expected = [back_off(entries, words[: i + 1]) for i in range(1, len(words))]
        state, logprobs = NO_CONTEXT, []
        for word in words:
            logprob, node = advance(automaton, np.int64(state), ids[word])
            state = automaton.states[node]
            logprobs.append(logprob)
        assert logprobs[1:] == [logprob for logprob, _ in expected]
        text = Text(vocabulary, model.tokenizer.encode(pa.array([" ".join(words[1:-1])]), vocabulary))
        predicted = model.predict(text)
        assert [*predicted.words, *predicted.ends] == [logprob for logprob, _ in expected]
        assert list(predicted.orders) == [
            n * (w != "<unk>") for w, (_, n) in zip(words[1:-1], expected, strict=False)
        ]


def test_foreign_model_scores_as_kenlm_by_default(lm, kenlm, write, tmp_path):
    """It is cased and escaped, and spells the unknown word in capitals."""
    text = write("text", "The cat APOS mat.\nthe Cat sat\nthe cat APOS hat\n")
    written = lm("train", text, "--tokenize=none", "--keep-case").out.split("\n", 1)[1]
    path = write("model", written.replace("APOS", "&apos;s").replace("<unk>", "<UNK>"))
    tests = ["The cat &apos;s mat.", "the Cat sat", "THE dog"]
    peer, printed = kenlm.Model(str(path)), lm("score", path, write("tests", lines(tests)))
    assert numbers(printed) == pytest.approx(list(map(peer.score, tests)), abs=1e-4)
    assert "unknown: 2. Read with --tokenize none --keep-case" in printed.err
    assert "unknown: 1." in lm("score", path, tmp_path / "tests", "--lowercase").err


def test_many_blocks_compressed_and_encoded(lm, kenlm, write, tmp_path, monkeypatch):
    monkeypatch.setattr("cemt.files.reading.BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr("cemt.resources.arpa_writer._BLOCK", 100)
    text = [sentence.replace("w1", "é") for sentence in sentences(1500, 0)]
    path, model = write("text", lines(text).encode("latin-1")), tmp_path / "model.arpa.gz"
    lm("train", path, "--encoding=latin-1", "-o", model)
    peer = kenlm.Model(str(write("plain", gzip.decompress(model.read_bytes()))))
    printed, expected = lm("score", model, path, "--encoding=latin-1"), list(map(peer.score, text))
    assert numbers(printed) == pytest.approx(expected, abs=1e-4)
    assert (
        f"Perplexity {10 ** (-sum(expected) / sum(len(sentence.split()) + 1 for sentence in text)):.2f} "
        in printed.err
    )
    assert LanguageModel.read_arpa(model).score(text * 2) == pytest.approx(expected * 2, abs=1e-4)


def test_standard_input(lm, write):
    text = write("text", "a b\n\nb\n")
    model = write("model", lm("train", text).out)
    command = [sys.executable, "-c", "from cemt.cli import main; main()", "smt", "lm", "score", model, "-"]
    done = subprocess.run(command, input=text.read_text(), capture_output=True, text=True, check=True)
    assert done.stdout == lm("score", model, text).out and "Sentences: 3;" in done.stderr


def test_empty_text_has_no_perplexity(lm, write):
    printed = lm("score", write("model", lm("train", write("text", "a\n")).out), write("empty", ""))
    assert not printed.out and "no perplexity" in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing -o out", "Cannot read missing"),
        ("train latin -o out", "latin, line 2: this is not utf-8"),
        ("train text --tokenize moses -o out", "unicode or none"),
        ("train text -o text", "is an input"),
        ("score text text -o out", "not an ARPA file"),
        ("score - - -o out", "Only one file"),
    ],
)
def test_bad_input(lm, write, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    before = {write("text", "a\n"), write("latin", b"a\n\xe9\n")}
    assert message in lm(*arguments.split(), status=1).err
    assert set(tmp_path.iterdir()) == before
