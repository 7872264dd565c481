"""WordNet, agreement, monotonicity, brackets and source n-grams, against naive loops and worked examples."""

import random
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import entropy

from cemt.corpus import Batch, Bitext, Files, Lists, Text, Tokenizer, Vocabulary
from cemt.errors import InputError
from cemt.features import Context, Inputs, extract, select
from cemt.files.arrays import save_arrays
from cemt.levels import LEVELS
from cemt.ops import Ragged
from cemt.resources import Resources, WordNet
from cemt.resources.wordnet import database_files
from cemt.resources.wordnet_reader import opened
from cemt.store import Store, store_corpus
from cemt.store.dataset import Dataset
from cemt.store.resource_plans import ResourcePlanner
from support.features import (
    LISTS,
    PAIRS,
    assert_columns,
    batch_of,
    context_of,
    features,
    hypothesis,
    mean,
    names,
    resources,
)

DEBIAN = Path("/usr/share/wordnet")
WORDS = "dog dogs cat geese bird car automobile ran walked better good quickly paris city the zzz".split()  # noqa: SIM905


def aligned(lists, wordnet=None):
    """A context with a seeded alignment, and each list's hypotheses as (word, source position) pairs."""
    rng = random.Random(1)
    links = [
        [[(word, rng.randrange(-1, len(source))) for word in h.text.split()] for h in hypotheses]
        for source, hypotheses in lists
    ]
    alignment = np.array([j for nbest in links for linked in nbest for _, j in linked], np.int32)
    batch = replace(batch_of(lists), alignment=alignment)
    chosen = replace(resources(), wordnet=wordnet) if wordnet else resources()
    return Context(batch, chosen, Inputs.of([batch])), links


@pytest.fixture(scope="module")
def wordnet():
    if not (DEBIAN / "data.noun").is_file():
        pytest.skip("wordnet-base is not installed")
    return WordNet.from_arrays(WordNet.read(DEBIAN).to_arrays())


@pytest.fixture(scope="module")
def peer(wordnet):
    with opened(DEBIAN) as reader:
        yield reader


def path_similarity(peer, a, b):
    pairs = ((s, t) for s in peer.synsets(a) for t in peer.synsets(b))
    return max((s.path_similarity(t, simulate_root=False) or 0 for s, t in pairs), default=0)


def tagged_senses(peer, word):
    lemmas = (lemma for pos in "nvar" for base in peer._morphy(word, pos) for lemma in peer.lemmas(base, pos))
    return len({lemma.synset() for lemma in lemmas if lemma.count()})


def test_polysemy_is_nltks(wordnet, peer):
    lemmas = random.Random(0).sample(sorted(w for w in peer.all_lemma_names() if "_" not in w), 300)
    stems = [stem for lemma in lemmas for stem in (lemma, lemma[:-1])]
    words = [*WORDS, "Dogs", "wolves", "firemen", "is", ""]
    words += [stem + ending for stem in stems for ending in ("", "s", "es", "ies", "ed", "ing", "est")]
    senses, tagged = wordnet.polysemy(wordnet.lookup(words))
    assert senses.tolist() == [len(set(peer.synsets(word))) for word in words]
    assert tagged.tolist() == [tagged_senses(peer, word.lower()) for word in words]


def test_similarity_is_nltks(wordnet, peer):
    words = WORDS + random.Random(0).sample(list(wordnet.forms), 25)
    pairs = [(a, b) for a in words for b in words]
    result = wordnet.similarity(*map(wordnet.lookup, zip(*pairs, strict=True)))
    assert result == pytest.approx([path_similarity(peer, *pair) for pair in pairs])


def test_wordnet_features(wordnet, peer):
    def similarity(word, j, linked):
        others = [other for other, at in linked if at == j]
        return 1 if word in others else max((path_similarity(peer, word, w) for w in others), default=0)

    rng = random.Random(0)
    lists = [(list("xyz"), [hypothesis(rng.choices(WORDS, k=5)) for _ in range(n)]) for n in (7, 2, 1, 4)]
    context, links = aligned(lists + LISTS, wordnet)
    rows = [
        [
            {
                "polysemy": np.log1p(len(set(peer.synsets(word)))),
                "tagged_polysemy": np.log1p(tagged_senses(peer, word)),
                "similarity": mean([similarity(word, j, other) for other in nbest[:3]]),
            }
            for word, j in linked
        ]
        for nbest in links
        for linked in nbest
    ]
    words = [{f"wordnet_{name}": row[name] for name in row} for word_rows in rows for row in word_rows]
    assert_columns(features("word", context), words)
    means = [
        {f"wordnet_mean_{name}": mean([row[name] for row in word_rows]) for name in rows[0][0]}
        for word_rows in rows
    ]
    assert_columns(features("sentence", context), means)


@pytest.fixture
def small_wordnet(tmp_path):
    """Three nouns: an ox and a hen are beasts. A synset's number is where its line starts."""
    folder = tmp_path / "dict"
    folder.mkdir()
    for part in "noun", "verb", "adj", "adv":
        for name in f"index.{part}", f"data.{part}", f"{part}.exc":
            (folder / name).touch()
    synsets = {"beast": "000", "hen": "001 @ 00000000 n 0000", "ox": "001 @ 00000000 n 0000"}
    data = (f"{64 * i:08} 05 n 1 {word} 0 {above} | x" for i, (word, above) in enumerate(synsets.items()))
    (folder / "data.noun").write_text("".join(f"{line:63}\n" for line in data))
    (folder / "index.noun").write_text("".join(f"{w} n 1 0 1 0 {64 * i:08}\n" for i, w in enumerate(synsets)))
    (folder / "noun.exc").write_text("oxen ox\n")
    (folder / "cntlist.rev").write_text("ox%1:05:00:: 1 4\n")
    return folder


def test_a_wrong_or_damaged_wordnet_is_refused(small_wordnet, tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        database_files(tmp_path / "absent")
    with pytest.raises(InputError, match=r"it has no index\.noun"):
        database_files(tmp_path)
    for name, text in (
        ("data.noun", ""),
        ("index.noun", "hen n\n"),
        ("index.noun", "a b c\n"),
        ("index.noun", ""),
    ):
        (small_wordnet / name).write_text(text)
        with pytest.raises(InputError, match="WordNet database in"):
            WordNet.read(small_wordnet)


def test_wordnet_is_stored_once_and_loads_without_nltk(small_wordnet, tmp_path, write):
    text, store = write("text", "a b\nb c\nc d\n"), Store(tmp_path / "store")
    data = Dataset(store_corpus(store, Files(text, source=text, references=(text,)), Tokenizer()))

    def resource_sets(folder):
        everything = np.ones(3, bool)
        return (
            ResourcePlanner(data, store, Tokenizer(), wordnet=folder)
            .plan(everything, ~everything)
            .resource_sets
        )

    def entries():
        return len(list(store.folder.rglob("*.arrow")))

    assert all(resource_set.make().wordnet is None for resource_set in resource_sets(None))
    before, key = entries(), resource_sets(small_wordnet)[0].key
    assert all(resource_set.make().wordnet for resource_set in resource_sets(small_wordnet))
    moved = small_wordnet.rename(tmp_path / "moved")
    save_arrays(tmp_path / "saved", resource_sets(moved)[0].make().to_arrays())
    assert entries() == before + 1 and resource_sets(moved)[0].key == key
    (moved / "noun.exc").write_text("")
    assert resource_sets(moved)[0].key != key
    program = """
import sys
sys.modules["nltk"] = None
from cemt.corpus import Tokenizer
from cemt.features.context import Resources
from cemt.files.arrays import map_arrays, writable
wordnet = Resources.from_arrays(writable(map_arrays(sys.argv[1])), Tokenizer()).wordnet
forms = wordnet.lookup(["oxen", "hens", "beast", "cow"])
print(wordnet.polysemy(forms).tolist(), (6 * wordnet.similarity(forms, forms[[0] * 4])).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "saved"], text=True)
    assert printed == "[[1, 1, 1, 0], [1, 0, 0, 0]] [6.0, 2.0, 3.0, 0.0]\n"


def test_agreement():
    def row(link, nbest):
        counts = Counter(word for linked in nbest for word, j in linked if j == link[1])
        return {
            "frequency": mean([link in linked for linked in nbest]),
            "top": mean([link in linked for linked in nbest[:3]]),
            "share": counts[link[0]] / counts.total(),
            "majority": float(counts[link[0]] == max(counts.values())),
            "entropy": entropy(list(counts.values())),
            "variety": np.log(len(counts)),
        }

    context, links = aligned(LISTS)
    rows = [[row(link, nbest) for link in linked] for nbest in links for linked in nbest]
    kinds = list(rows[0][0])
    words = [
        {f"agreement_{name}": row[name] for name in kinds[1:]} for word_rows in rows for row in word_rows
    ]
    assert_columns(features("word", context), words)
    sentences = [
        {f"agreement_mean_{name}": mean([row[name] for row in word_rows]) for name in kinds}
        | {f"agreement_min_{name}": min((row[name] for row in word_rows), default=0) for name in kinds[:2]}
        for word_rows in rows
    ]
    assert_columns(features("sentence", context), sentences)


def test_monotonicity():
    context, links = aligned(LISTS)
    words, sentences = [], []
    for size, linked in ((len(s), h) for (s, _), nbest in zip(LISTS, links, strict=True) for h in nbest):
        path, rows = [j for _, j in linked if j >= 0], []
        jumps = [np.log1p(abs(b - a - 1)) for a, b in pairwise([-1, *path, size])]
        for i, (_, j) in enumerate(linked):
            k = sum(at >= 0 for _, at in linked[:i])
            rows.append(
                {
                    "alignment_jump": j >= 0 and jumps[k],
                    "alignment_next_jump": j >= 0 and jumps[k + 1],
                    "alignment_backward": j >= 0 and k > 0 and j < path[k - 1],
                    "alignment_diagonal": j >= 0 and abs((j + 0.5) / size - (i + 0.5) / len(linked)),
                    "alignment_unaligned": j < 0,
                }
            )
        words += [{name: float(value) for name, value in row.items()} for row in rows]
        distances = [row["alignment_diagonal"] for row in rows if not row["alignment_unaligned"]]
        sentences.append(
            {
                "alignment_backward_share": mean([b < a for a, b in pairwise(path)]),
                "alignment_mean_jump": mean(jumps[:-1]),
                "alignment_mean_diagonal": mean(distances),
                "alignment_unaligned_share": mean([j < 0 for _, j in linked]),
                "alignment_coverage": mean([j in path for j in range(size)]),
            }
        )
    assert_columns(features("word", context), words)
    assert_columns(features("sentence", context), sentences)


@pytest.mark.parametrize("level", LEVELS)
def test_base_independent_features_ignore_the_scores(level):
    rescored = [(source, [hypothesis(h.text.split()) for h in nbest]) for source, nbest in LISTS]
    before, after = (features(level, context_of(lists)) for lists in (LISTS, rescored))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    independent = names(level, "base_independent")
    assert changed and changed.isdisjoint(independent)
    assert {"alignment_coverage", "alignment_jump", "coverage"} & set(independent)


@pytest.mark.parametrize("corpus", [[source for source, _ in PAIRS], [["x"], []], [[]]], ids=len)
def test_source_ngrams(corpus):
    def ngrams(words, n):
        return [tuple(words[i : i + n]) for i in range(len(words) - n + 1)]

    lists = LISTS + [(source, [hypothesis("a")]) for source, _ in PAIRS]
    rows = [{} for _, nbest in lists for _ in nbest]
    for n in 1, 2, 3:
        counts = Counter(ngram for words in corpus for ngram in ngrams(words, n))
        running = [counts[ngram] for ngram in counts.elements()] or [0]
        low, high = np.quantile(running, [0.25, 0.75], method="inverted_cdf")
        for row, source in zip(rows, (source for source, nbest in lists for _ in nbest), strict=True):
            frequencies = [counts[ngram] for ngram in ngrams(source, n)]
            row[f"source_{n}gram_log_count"] = mean([np.log1p(count) for count in frequencies])
            row[f"source_{n}gram_rare"] = mean([0 < count <= low for count in frequencies])
            row[f"source_{n}gram_frequent"] = mean([count > high for count in frequencies])
            row[f"source_{n}gram_unseen" if n > 1 else "source_lm_unknown"] = mean(
                [not c for c in frequencies]
            )
    words = Vocabulary()
    text = Text(words, Ragged.of([words.add(sentence) for sentence in corpus]))
    saved = Resources.from_arrays(Resources.fit(Bitext(text, text), Tokenizer()).to_arrays(), Tokenizer())
    context = replace(context_of(lists), resources=saved)
    assert_columns(extract(context, select("sentence", context.inputs, "source").features), rows)


def marked(level, texts, source="", tokenize="unicode"):
    batch = Batch.of(Lists.from_translations([source], [texts]), Tokenizer(tokenize))
    inputs = Inputs.of([batch])
    return extract(Context(batch, Resources(), inputs), select(level, inputs, resources=set()).features)


@pytest.mark.parametrize("tokenize", ["unicode", "none"])
def test_unmatched_brackets_and_quotes(tokenize):
    cases = {
        (0, 0): [
            "",
            'a (b [c] {d e}), "f"',
            "“a” „b“ ”c” «d» »e« ‹f› ‚g‘ ‘h’ 'i'",
            "他说：“好（的)”。「あ『い』」《书》【一】〝二〟",
            "-LRB- a -RRB- -lsb- b -rsb- `` c '' ( d -rrb-",
            "don't l’eau the boys' toys, it 's l' eau ’90s Hawai‘i don`t",
            "‘it’s ours’ &quot; a &quot; &#91; b &#93;",
            'צה"ל ﴿قال﴾ ༼ཀ༽ <a href="x"> {0} 1 < 2',
        ],
        (1, 0): ["(a", "a)", "((a)", "-lrb- a", "a -RCB-", "（あ", "书》"],
        (2, 0): [") a (", "(a]"],
        (0, 1): ['"a', '"a" b"', "„a", "a »", "「あ", "‘don’t", "`` a", "a ''", "他说“好"],
        (0, 2): ['« a "', "」あ「", "„a „b"],
        (1, 1): ['("a'],
    }
    texts = [text for group in cases.values() for text in group]
    columns = marked("sentence", texts, tokenize=tokenize)
    result = np.expm1([columns["unmatched_brackets"], columns["unmatched_quotes"]]).round().T.tolist()
    assert dict(zip(texts, result, strict=True)) == {
        text: list(n) for n, group in cases.items() for text in group
    }


def test_which_words_are_unmatched():
    columns = marked("word", ["( a ( b ) ]", "( a )", '" a " "'])
    assert columns["is_unmatched"].tolist() == [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1]
    assert columns["sentence_unmatched"].tolist() == [1] * 6 + [0] * 3 + [1] * 4


def test_marks_are_counted_against_the_source():
    columns = marked("sentence", ['"it\'s (a)"', "a", "((a)) [b] “c"], source="« l' eau (x) »")
    assert np.expm1(columns["bracket_difference"]) == pytest.approx([0, 2, 4], abs=1e-5)
    assert np.expm1(columns["quote_difference"]) == pytest.approx([0, 2, 1], abs=1e-5)
