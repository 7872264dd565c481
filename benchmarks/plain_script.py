"""Sentence and word models as one would write them on RapidFuzz, NLTK, KenLM and scikit-learn.

It takes the steps of `cemt train`: resources from the bitext, labels, features, a network for each level,
calibration and a test. Like cemt it learns from ten hypotheses of each list, and tests on a tenth of the
lists, whole. It has 20 sentence and 13 word features, one model for each level, and no report.
"""

import gzip
import math
import subprocess
from collections import Counter
from itertools import groupby
from pathlib import Path

import kenlm
import numpy as np
from nltk.translate import AlignedSent, IBMModel1
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SAMPLE = 10


def read_sentences(path):
    """Return each line's words, in lower case."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        return [line.lower().split() for line in lines]


def read_lists(path):
    """Yield each N-best list, as pairs of words and scores."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for _, group in groupby((line.split("|||") for line in lines), lambda fields: fields[0]):
            yield [(text.lower().split(), list(map(float, scores.split()))) for _, text, scores in group]


def resources(folder, scratch):
    """Train a language model, and Model 1 in both directions."""
    sources, targets = read_sentences(folder / "bitext.fr"), read_sentences(folder / "bitext.en")
    text = "".join(" ".join(words) + "\n" for words in targets).encode()
    command = ["lmplz", "-o", "3", "-S", "60M", "--vocab_estimate", "100000", "--arpa", scratch / "lm.arpa"]
    subprocess.run(command, input=text, check=True, capture_output=True)
    quiet = kenlm.Config()
    quiet.show_progress, quiet.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    forward = IBMModel1(list(map(AlignedSent, targets, sources)), 5).translation_table
    backward = IBMModel1(list(map(AlignedSent, sources, targets)), 5).translation_table
    return kenlm.Model(str(scratch / "lm.arpa"), quiet), forward, backward


def error_rate(words, reference):
    """Return the edit distance over the alignment's length."""
    edits = Levenshtein.editops(words, reference)
    return len(edits) / max(len(words) + sum(edit.tag == "insert" for edit in edits), 1)


def word_tags(words, reference):
    """Yield for each word whether the reference has it, counting repeats."""
    left = Counter(reference)
    for word in words:
        left[word] -= 1
        yield left[word] >= 0


def rows(source, hypotheses, ranks, models):
    """Yield the sentence features and the word features of the hypotheses of these ranks."""
    (lm, forward, backward), texts = models, [words for words, _ in hypotheses]
    distances = cdist([texts[rank] for rank in ranks], texts, scorer=Levenshtein.distance)
    anywhere = Counter(word for words in texts for word in set(words))
    at_position = Counter(pair for words in texts for pair in enumerate(words))
    lexical = {}
    for word in anywhere:
        chances = [forward[word][source_word] for source_word in [None, *source]]
        best_back = max((backward[source_word][word] for source_word in source), default=0)
        lexical[word] = [math.log(p + 1e-6) for p in (sum(chances) / len(chances), max(chances), best_back)]
    for rank, to_others in zip(ranks, distances, strict=True):
        words, scores = hypotheses[rank]
        size, counts = len(words), Counter(words)
        by_word = [
            [
                *(logprob, order, unknown, *lexical[word]),
                *(anywhere[word] / len(texts), at_position[i, word] / len(texts)),
                *(i / size, len(word), word.isalpha(), word in source, counts[word]),
            ]
            for i, (word, (logprob, order, unknown)) in enumerate(
                zip(words, lm.full_scores(" ".join(words), eos=False), strict=True)
            )
        ]
        sentence = [
            size,
            size / max(len(source), 1),
            math.log1p(rank),
            len(texts),
            to_others.mean(),
            to_others[0],
        ]
        yield [*sentence, *np.divide(scores, size), *np.mean(by_word, 0)[:8]], by_word


def fit_and_test(features, labels):
    """Return a calibrated MLP's test IROC. Both arguments hold the train, validation and test rows."""
    network = make_pipeline(StandardScaler(), MLPClassifier([20], early_stopping=True, random_state=0))
    network.fit(np.array(features[0]), labels[0])
    val, test = (np.log(network.predict_proba(np.array(split)) + 1e-9) for split in features[1:])
    return roc_auc_score(labels[2], LogisticRegression().fit(val, labels[1]).predict_proba(test)[:, 1])


def train(folder: Path, scratch: Path) -> dict[str, float]:
    """Train both levels, and return each one's test IROC."""
    models = resources(folder, scratch)
    sources, references = read_sentences(folder / "source.fr"), read_sentences(folder / "reference.en")
    sentences, rates, words, tags = ([[], [], []] for _ in range(4))
    for n, hypotheses in enumerate(read_lists(folder / "nbest.gz")):
        split, size = max(n % 10 - 7, 0), len(hypotheses)
        ranks = range(size) if split == 2 else range(0, size, -(-size // SAMPLE))
        for rank, (by_sentence, by_word) in zip(
            ranks, rows(sources[n], hypotheses, ranks, models), strict=True
        ):
            sentences[split].append(by_sentence)
            rates[split].append(error_rate(hypotheses[rank][0], references[n]))
            words[split] += by_word
            tags[split] += word_tags(hypotheses[rank][0], references[n])
    correct = [np.array(split_rates) <= np.quantile(rates[0], 0.3) for split_rates in rates]
    return {"sentence": fit_and_test(sentences, correct), "word": fit_and_test(words, tags)}
