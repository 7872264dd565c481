"""Features of token scores, copies, mismatches and agreement, against worked examples and plain loops."""

from collections import Counter

import numpy as np
import pytest

from cemt import Hypothesis
from cemt.corpus import Batch, Lists, Tokenizer
from cemt.features import Context, Inputs, extract, select
from cemt.resources import Resources
from support.feature_loops import columns_of, each_hypothesis
from support.features import assert_columns


def features(level, sources, lists, tokenize="unicode"):
    batch = Batch.of(Lists.from_translations(sources, lists), Tokenizer(tokenize))
    inputs = Inputs.of([batch])
    return extract(Context(batch, Resources(), inputs), select(level, inputs, resources=set()).features)


def test_token_scores():
    scores = [-0.05, -1.5, -0.5, -0.25, -2.0, -0.1]
    lists = [[Hypothesis("a bc d e", tokens=["▁a", "▁b", "c", "▁d", "▁e"], token_logprobs=scores)]]
    words = np.array([-0.05, -2.0, -0.25, -2.0])
    doubts = np.log(0.02 - words)
    expected = {
        "logprob_piece_mean": np.mean(scores),
        "logprob_total": np.log(5.4),
        "logprob_piece_min": -2,
        "logprob_worst_three": -4.25,
        "logprob_deviation": words.std(),
        "logprob_doubt": doubts.mean(),
        "probability_low": 0.5,
        "probability_high": 0.25,
        "pieces_per_word": np.log(6 / 5),
    }
    assert_columns(features("sentence", None, lists), [expected])
    columns = features("word", None, lists)
    assert columns["doubt_first"] == pytest.approx(np.log(0.02 + np.array([0.05, 1.5, 0.25, 2])))
    assert columns["doubt_around"] == pytest.approx(doubts[[2, 3, 0, 1]] - 2.5)
    assert columns["pieces"] == pytest.approx(np.log([1, 2, 1, 1]))


@pytest.mark.parametrize("tokenize", ["unicode", "none"])
def test_numbers_and_markup(tokenize):
    source = "Voir <b>3,5</b> et {name} , 12 12"
    texts = ["See <b>3.5</b> and {name} , 12 12", "See <b>3.6 and {nom} %s , 12", ""]
    columns = features("sentence", ["rien", source], [["7"], texts], tokenize)
    counts = [
        np.expm1(columns[name]).round().tolist()
        for name in ("numbers_missing", "numbers_extra", "markup_missing", "markup_extra")
    ]
    assert counts == [[0, 0, 2, 4], [1, 0, 1, 0], [0, 0, 2, 3], [0, 0, 2, 0]]
    flags = features("word", [source], [["and {nom} 12 13 {name}"]], tokenize)["is_extra"]
    assert flags.tolist() == [0, 1, 0, 1, 0]


def test_an_acronym_is_one_word_with_a_capital():
    assert features("sentence", ["die USA"], [["the USA"]])["capitals_difference"].tolist() == [0]


def test_what_is_left_untranslated():
    columns = features("sentence", ["Anna sieht den roten Hund, 3."], [["Anna sees den roten dog, 3."]])
    expected = {
        "untranslated": 2 / 8,
        "untranslated_runs": 2 / 8,
        "capitals_difference": -1 / 8,
        "character_ratio": np.log(23 / 25),
        "punctuation_difference": 0,
    }
    assert_columns(columns, [expected])


def test_agreement_with_the_list():
    def recall(items, others):
        counts = Counter(item for items in others for item in items)
        return sum(counts[item] for item in set(items)) / max(counts.total(), 1)

    def bigrams(words):
        return list(zip([None, *words], words, strict=False))

    rows = [
        {
            "list_word_recall": recall(words, texts),
            "list_bigram_recall": recall(bigrams(words), map(bigrams, texts)),
            "list_duplicates": texts.count(words) / len(texts),
        }
        for _, _, words, texts in each_hypothesis()
    ]
    assert_columns(columns_of("sentence"), rows)


def test_a_bag_holds_the_words_or_an_even_sample():
    words = [f"w{n}" for n in range(80)]
    bags = features("sentence", None, [["w2 w0"], [" ".join(words)], [" ".join(words[::2])]])["target_words"]
    assert bags[1].tolist() == bags[2].tolist() and len(set(bags[1])) == 40
    assert bags[0].tolist() == [bags[1, 1], bags[1, 0]] + [0] * 38
