"""The second pass, which word confidence steers."""

import json
import random
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import cemt
from cemt.corpus import Tokenizer
from cemt.estimator import Estimator
from cemt.smt import System
from cemt.smt.confidence import WordConfidence
from support.paths import FIXTURES
from support.runs import cli, train
from support.toy import parallel


def preferring(texts):
    """References that never say `watches`, which the system's training text mostly does."""
    return [text.replace("watches", "looks at") for text in texts]


@pytest.fixture(scope="module")
def system():
    sources, targets = parallel(600)
    return System.train(
        sources, [text.replace("looks at", "watches") if n % 2 else text for n, text in enumerate(targets)]
    )


@pytest.fixture(scope="module")
def model(system, tmp_path_factory):
    folder = tmp_path_factory.mktemp("steering")
    sources, references = parallel(300, seed=1)
    records = [
        {"source": source, "references": [reference], "hypotheses": [{"text": h.text} for h in nbest]}
        for source, reference, nbest in zip(
            sources, preferring(references), system.nbest(sources, 10), strict=True
        )
    ]
    assert (
        train(folder, "level=word", "trainer.max_epochs=8", "planted.share=0", learn=records, test=None) == 0
    )
    return folder / "run/model"


def test_the_model_changes_the_choice_of_words(system, model):
    sources = ["Le chien regarde la voiture rouge.", "", "Marie voit Zoé le 3 juin 1950."]
    plain = ["The dog watches the red car.", "", "Mary sees Zoé on June 3, 1950."]
    assert system.translate(sources) == plain
    assert system.translate(sources, confidence=cemt.load(model)) == preferring(plain)


def test_confidence_sums_the_mean_probabilities_of_the_first_pass(system, model):
    estimator, sources = cemt.load(model), parallel(6, seed=2)[0]
    steered = system.nbest(sources, 5, confidence=estimator)
    weights = system._last_pass_weights(estimator)
    for source, first, second in zip(sources, system.nbest(sources, 10), steered, strict=True):
        seen = defaultdict(list)
        for hypothesis, result in zip(first, estimator.score([source], [first], all=True), strict=True):
            for key, word in zip(keys_of(hypothesis, result), result.words, strict=True):
                seen[key].append(word.p_correct)
        for hypothesis, result in zip(second, estimator.score([source], [second], all=True), strict=True):
            expected = sum(np.mean(seen.get(key, 0)) for key in keys_of(hypothesis, result))
            assert hypothesis.features["confidence"] == pytest.approx(expected, abs=1e-3)
            total = sum(weight * hypothesis.features[name] for name, weight in weights.items())
            assert hypothesis.score == pytest.approx(total, abs=1e-3)


def keys_of(hypothesis, result):
    """Each word with its source position: that of its link, or the first of its phrase."""
    positions = {
        n: first for first, _, start, end, _ in hypothesis.alignment.phrases for n in range(start, end + 1)
    }
    positions |= {target: source for source, target in hypothesis.alignment.links}
    return [(positions[n], word.text.lower()) for n, word in enumerate(result.words)]


def test_with_no_weight_on_confidence_the_second_pass_is_the_first(system, model):
    sources = parallel(40, seed=3)[0]
    neutral = replace(system, confidence_weights={**system.weights, "omitted": -1e3})
    assert neutral.translate(sources, confidence=cemt.load(model)) == system.translate(sources)


def test_only_words_that_training_often_leaves_untranslated_may_be_omitted(model):
    sources, targets = parallel(900)
    rng, sentences = random.Random(0), [text.split() for text in sources]
    for sentence in sentences[::2]:
        sentence.insert(rng.randrange(1, len(sentence)), "euh")
    system = System.train([" ".join(sentence) for sentence in sentences], targets)
    words = np.array(list(system.table.vocabulary))[system.table.function_words]
    assert "euh" in words and not {"chien", "voit", "rouge", "marie"} & set(words)
    eager = replace(system, confidence_weights={**system.weights, "omitted": 1e3})
    [[omitting], [alone]] = eager.nbest(["Le chien euh voit Zoé", "euh"], 1, confidence=cemt.load(model))
    assert omitting.text.lower().endswith("dog sees zoé") and omitting.features["omitted"] >= 1 and alone.text
    assert all(start <= end for _, _, start, end, _ in omitting.alignment.phrases)


def test_a_model_that_cuts_other_words_gives_each_the_one_that_it_starts_in(system, model):
    estimator = Estimator(replace(cemt.load(model).model, tokenizer=Tokenizer("none")))
    [block] = system.stream(["Il voit la robe (12,5 euros)."], 1)
    actual = WordConfidence(estimator)._probabilities(block.lists(), 0, block.derivations.words, Tokenizer())
    [result] = estimator.score(block.sources.texts.to_pylist(), block.hypotheses())
    assert result.text == "He sees the dress (12.5 euros)."
    assert actual == pytest.approx(np.repeat([word.p_correct for word in result.words], [1, 1, 1, 1, 2, 3]))


def test_an_invisible_mark_may_be_a_word_to_the_system_alone(model):
    system = System.train(*parallel(100), tokenize="none")
    assert system.translate(["\u200b"], confidence=cemt.load(model)) == system.translate(["\u200b"])


def test_tuning_with_confidence_keeps_the_first_pass_and_is_saved(system, model, tmp_path, write, capsys):
    sources, references = parallel(60, seed=4)
    texts = write("source", "\n".join(sources)), write("target", "\n".join(preferring(references)))
    system.save(tmp_path / "system")
    assert (
        cli("smt", "tune", tmp_path / "system", *texts, "--confidence", model, "-o", tmp_path / "tuned") == 0
    )
    saved = json.loads((tmp_path / "tuned/system.json").read_text())
    assert saved["weights"] == system.weights and saved["confidence_weights"]["confidence"] > 0
    capsys.readouterr()
    assert cli("smt", "translate", tmp_path / "tuned", "--source", texts[0], "--confidence", model) == 0
    assert capsys.readouterr().out.splitlines() == preferring(references)
    assert cemt.smt.load(tmp_path / "tuned").tuned(*texts).confidence_weights is None


def test_a_model_without_words_is_refused(system):
    estimator = cemt.load(FIXTURES / "format-2/mlp").for_level("sentence")
    with pytest.raises(cemt.InputError, match="gives a translation's words no probability"):
        system.translate(["Il voit la robe."], confidence=estimator)
