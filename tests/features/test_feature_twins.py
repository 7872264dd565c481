"""Lists, phrases, identities and scores as features, against naive loops and worked examples."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import entropy

from cemt.corpus import Files, Tokenizer
from cemt.features import Context, Inputs, extract, select
from cemt.resources import Resources
from cemt.resources.bundle import FLOOR
from cemt.store import Store, store_corpus
from support import naive
from support.feature_loops import columns_of, each_hypothesis
from support.features import (
    HYPOTHESES,
    LISTS,
    PAIRS,
    assert_columns,
    competing_totals,
    hypothesis,
    mean,
    names,
    phrases_of,
)


def grams(units, n):
    padded = [None] * (n - 1) + list(units)
    return [tuple(padded[i : i + n]) for i in range(len(units))]


def share(gram, texts):
    return mean([gram in grams(other, len(gram)) for other in texts])


def list_lm(units, texts, n):
    counts = Counter(gram for other in texts for gram in grams(other, n))
    before = Counter(gram for other in texts for gram in grams(other, n - 1))
    before[(None,) * (n - 1)] = len(texts) if n > 1 else counts.total()
    return mean([np.log(counts[gram] / before[gram[:-1]]) for gram in grams(units, n)])


def bilingual(source, words):
    return [
        (span and tuple(source[span[0] : span[1] + 1]), phrase) for span, phrase in phrases_of(source, words)
    ]


def test_sentences_in_their_list():
    rows = []
    for source, rank, words, texts in each_hypothesis():
        length, phrases = mean(list(map(len, texts))) + 1, [bilingual(source, other) for other in texts]
        rows.append(
            {
                "list_lm_unigram": list_lm(words, texts, 1),
                "list_lm_bigram": list_lm(words, texts, 2),
                "list_lm_trigram": list_lm(words, texts, 3),
                "list_phrase_unigram": list_lm(phrases[rank], phrases, 1),
                "list_phrase_bigram": list_lm(phrases[rank], phrases, 2),
                "phrase_mean_length": mean([len(phrase) for _, phrase in phrases[rank]]),
                "phrase_rule_words": mean(["7" in phrase for _, phrase in phrases[rank] for _ in phrase]),
                "list_rank": np.log(rank + 1),
                "list_size": np.log(len(texts)),
                "list_mean_length": np.log(length),
                "list_length_ratio": np.log((len(words) + 1) / length),
                "list_source_ratio": np.log(length / (len(source) + 1)),
                "list_variety": np.log((len({word for other in texts for word in other}) + 1) / length),
                "list_word_frequency": mean([share(gram, texts) for gram in grams(words, 1)]),
                "list_bigram_frequency": mean([share(gram, texts) for gram in grams(words, 2)]),
                "list_position_frequency": mean(
                    [other[i : i + 1] == [word] for i, word in enumerate(words) for other in texts]
                ),
            }
        )
    assert_columns(columns_of("sentence"), rows)


def test_words_in_their_list():
    rows = []
    for _, _, words, texts in each_hypothesis():
        one, two, three = ([share(gram, texts) for gram in grams(words, n)] for n in (1, 2, 3))
        for i, word in enumerate(words):
            counts, earlier = np.array([other.count(word) for other in texts]), words[:i].count(word)
            rows.append(
                {
                    "frequency_bigram": two[i],
                    "frequency_next_bigram": [*two, 1][i + 1],
                    "frequency_trigram": three[i],
                    "frequency_around": [*three, 1][i + 1],
                    "frequency_logit": np.log((one[i] + 0.01) / (1 - one[i] + 0.01)),
                    "frequency_count": np.clip(counts.mean() - earlier, -1, 3),
                    "frequency_occurrence": np.mean(counts > earlier),
                    "frequency_sentence": mean(one),
                }
            )
    assert_columns(columns_of("word"), rows)


def test_the_systems_scores():
    sentences, words = [], []
    for _, hypotheses in LISTS:
        totals = competing_totals(hypotheses)
        spread = totals[totals > -np.inf].std()
        scaled = (totals - totals.max()) / (spread or 1)
        for h, posterior in zip(hypotheses, softmax(totals), strict=True):
            logprobs, pruned = h.token_logprobs, h.features["search_pruned"]
            sentences.append(
                {
                    "score.lm": h.features["lm"],
                    "score_per_word.lm": h.features["lm"] / len(logprobs),
                    "search.pruned": np.sign(pruned) * np.log(1 + abs(pruned)),
                    "total_gap": np.log(1 + max(totals.max() - h.score, 0)),
                    "total_spread": np.log(1 + spread),
                    "total_per_word": np.float32(h.score / len(logprobs)),
                    "posterior": posterior,
                    "posterior_entropy": entropy(softmax(totals)),
                    "logprob_mean": mean(logprobs),
                    "logprob_min": min(logprobs[:-1], default=0),
                    "logprob_end": logprobs[-1],
                }
            )
            for i, word in enumerate(h.text.split()):
                has = [word in other.text.split() for other in hypotheses]
                words.append(
                    {
                        "logprob": logprobs[i],
                        "probability": np.exp(logprobs[i]),
                        "logprob_previous": [0, *logprobs][i],
                        "logprob_next": logprobs[i + 1],
                        "logprob_sentence": mean(logprobs[:-1]),
                        "posterior_flat_any": softmax(scaled) @ has,
                        "posterior_sharp_any": softmax(3 * scaled) @ has,
                    }
                )
    assert_columns(columns_of("sentence"), sentences)
    assert_columns(columns_of("word"), words)


def test_model1s_best_links():
    forward, backward = (
        Counter({cell: p for cell, p in naive.model1(pairs, 5, "").items() if p >= FLOOR})
        for pairs in (PAIRS, [pair[::-1] for pair in PAIRS])
    )
    sentences, rows = [], []
    for source, words in HYPOTHESES:
        best = [max([FLOOR, *(forward[w, s] for s in source)]) for w in words]
        sentences.append(
            {
                "model1_forward_best": mean(list(np.log(best))),
                "model1_target_covered": mean([p >= 0.1 for p in best]),
                "model1_source_covered": mean([any(backward[s, w] >= 0.1 for w in words) for s in source]),
            }
        )
        rows += [
            {
                "model1_best": np.log(best[i]),
                "model1_backward_best": np.log(max([FLOOR, *(backward[s, w] for s in source)])),
                "model1_mutual": max([0, *(forward[w, s] * backward[s, w] for s in source)]) ** 0.5,
                "model1_expected": min(sum(forward[w, s] for s in source) / words[: i + 1].count(w), 2),
            }
            for i, w in enumerate(words)
        ]
    assert_columns(columns_of("sentence"), sentences)
    assert_columns(columns_of("word"), rows)


def test_identities_are_equal_exactly_where_their_meanings_are():
    lists = [*LISTS, (["x"], [hypothesis(["sing", "ring", "rang", "ring", "ring", "ring"])])]
    columns, rows = columns_of("word", lists), []
    for source, words in ((source, h.text.split()) for source, hypotheses in lists for h in hypotheses):
        phrases = [phrase for phrase in bilingual(source, words) for _ in phrase[1]]
        rows += [
            {
                "word": word,
                "word_occurrence": (word, min(words[:i].count(word), 2)),
                "word_ending": word[-3:],
                "word_before": [None, *words][i],
                "phrase": phrases[i],
            }
            for i, word in enumerate(words)
        ]
    for name in rows[0]:
        meanings = [row[name] for row in rows]
        assert (
            len(set(meanings)) == len(set(columns[name])) == len({*zip(meanings, columns[name], strict=True)})
        )


def test_cognates_and_shapes():
    lists = [(["président", "banana", "12", "!"], [hypothesis(["presidents", "ana", "12", "?"])])]
    words = {
        "cognate": [2 * 7 / (8 + 7 + 1), 2 * 1 / (1 + 3 + 1), 0, 0],
        "relative_position": [1 / 8, 3 / 8, 5 / 8, 7 / 8],
        "is_first": [1, 0, 0, 0],
        "is_number": [0, 0, 1, 0],
        "is_punctuation": [0, 0, 0, 1],
        "characters": np.log([10, 3, 2, 1]),
        "sentence_length": np.log([4] * 4),
    }
    sentence = {
        "source_word_length": [4.5],
        "source_punctuation": [0.25],
        "source_numbers": [0.25],
        "target_word_length": [4],
        "target_length": [np.log(5)],
    }
    for level, expected in {"word": words, "sentence": sentence}.items():
        columns = columns_of(level, lists)
        for name, values in expected.items():
            assert columns[name] == pytest.approx(values), name


def test_phrases_rules_and_search_statistics_come_from_a_moses_list(write, tmp_path):
    nbest = write("nbest", "0 ||| on 3 May, yes ||| lm= -2 search_pruned= 9 ||| -1 ||| 0=0 1-2=1-2:rule\n")
    files = Files(str(nbest), str(write("source", "le 3 mai\n")), (str(write("reference", "yes\n")),))
    [batch] = [shard.batch() for shard in store_corpus(Store(tmp_path / "store"), files, Tokenizer())]
    context = Context(batch, Resources(), Inputs.of([batch]))
    sentence, word = (
        extract(context, select(level, context.inputs, resources=set()).features)
        for level in ("sentence", "word")
    )
    assert word["phrase_rule"].tolist() == [0, 1, 1, 1, 0]
    assert word["phrase_start"].tolist() == [1, 1, 0, 0, 1]
    assert word["phrase_length"] == pytest.approx(np.log([1, 3, 3, 3, 1]))
    assert sentence["search.pruned"] == pytest.approx([np.log(10)])
    assert [name for name in sentence if name.startswith("score.")] == ["score.lm"]


def test_source_features_are_constant_within_a_list():
    columns, ends = columns_of("sentence"), np.cumsum([len(hypotheses) for _, hypotheses in LISTS])
    assert names("sentence", "source") and not names("word", "source")
    for name in names("sentence", "source"):
        assert all((values == values[0]).all() for values in np.split(columns[name], ends[:-1])), name
