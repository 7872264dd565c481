"""The heads and selection on held-out sentences: `python benchmarks/decisions.py [PART…]`."""

import gzip
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import sacrebleu
from sacrebleu.significance import PairedTest
from sklearn.metrics import roc_auc_score

import cemt
from cemt.corpus.escapes import unescape
from cemt.features.surface import occurrences_of
from cemt.ops import Ragged
from cemt.ops.hashing import distinct, pair

DATA = Path(os.environ["CEMT_DATA"])
FOLDS, CHRF_ORDERS = 5, 6


def lines(path):
    """Return the lines of a file."""
    return path.read_bytes().decode().split("\n")[:-1]


def written(path, texts):
    """Write the texts as lines, and return the path."""
    path.write_bytes("".join(f"{text}\n" for text in texts).encode())
    return path


def trained(folder, source, systems, references, *settings):
    """Train a model on these columns of text, and return it."""
    folder.mkdir()
    overrides = []
    for name, texts in ("hypotheses", systems), ("references", references):
        paths = [str(written(folder / f"{name}{n}", column)) for n, column in enumerate(texts)]
        overrides.append(f"data.train.{name}=[{','.join(paths)}]")
    overrides += [f"data.train.source={written(folder / 'source', source)}", f"cache_dir={folder}/store"]
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        cemt.train(["data=files", *overrides, f"hydra.run.dir={folder}/run", *settings])
    return cemt.load(folder / "run/model")


def consensus(texts):
    """Return the hypothesis with the highest mean chrF against its list.

    With an n-gram's occurrences numbered, the clipped matches of all pairs are one matrix product.
    """
    letters = Ragged.of([list(map(ord, "".join(text.split()))) for text in texts])
    remaining = letters.spread(letters.lengths) - letters.positions
    ngrams = np.zeros_like(letters.tokens)
    precision = 0
    for n in range(CHRF_ORDERS):
        ngrams, first = distinct(pair(ngrams, np.roll(letters.tokens, -n)))
        complete = Ragged(ngrams, letters.offsets).filter(remaining > n)
        columns, first = distinct(
            pair(complete.tokens, occurrences_of(complete, len(first))[0].astype(np.int32))
        )
        has = np.zeros((len(texts), len(first)), np.float32)
        has[complete.rows, columns] = 1
        precision = precision + has @ has.T / np.maximum(complete.lengths, 1)[:, None]
    return texts[(precision * precision.T / np.maximum(4 * precision + precision.T, 1e-9)).mean(1).argmax()]


def show_bleu(title, outputs, references):
    """Print each output's BLEU, and its p-value against the first by paired bootstrap resampling."""
    metric = {"BLEU": sacrebleu.BLEU(force=True, references=references)}
    _, scores = PairedTest(list(outputs.items()), metric, None, test_type="bs")()
    for name, bleu in zip(outputs, scores["BLEU"], strict=True):
        p_value = "" if bleu.p_value is None else f"{bleu.p_value:.3f}"
        print(f"| {title} | {name} | {bleu.score:.2f} | {p_value} |")


def choices(estimator, source, lists):
    """Return the translations that selection and recombination give."""
    return {
        "`select`": [result.text for result in cemt.select(estimator, source, lists)],
        "`select --recombine`": cemt.recombine(estimator, source, lists),
    }


def systems(scratch):
    """Choose among the WMT systems, training on the odd lines and testing on the even."""
    folder = DATA / "wmt22-zh-en"
    source, outputs = lines(folder / "source.zh"), list(map(lines, sorted((folder / "systems").iterdir())))
    references = [lines(folder / f"reference-{name}.en") for name in "AB"]
    odd = [[column[::2] for column in texts] for texts in (outputs, references)]
    estimator = trained(scratch / "systems", source[::2], *odd)
    outputs, references = ([column[1::2] for column in texts] for texts in (outputs, references))
    lists = list(map(list, zip(*outputs, strict=True)))
    best = max(outputs, key=lambda output: sacrebleu.corpus_bleu(output, references).score)
    baselines = {"The best system": best, "Consensus chrF": list(map(consensus, lists))}
    show_bleu("`wmt22-zh-en`", baselines | choices(estimator, source[1::2], lists), references)


def news(scratch):
    """Choose within the news lists and score their words, in five contiguous folds."""
    folder = DATA / "newstest2010-fr-en"
    source, references = lines(folder / "source.fr"), lines(folder / "reference.en")
    rows = [[] for _ in source]
    for line in gzip.decompress((folder / "nbest.gz").read_bytes()).decode().split("\n")[:-1]:
        number, text, scores = line.split("|||")
        rows[int(number)].append((text.strip(), scores))
    texts = [[text for text, _ in nbest_list] for nbest_list in rows]
    lists = [
        [
            cemt.Hypothesis(text, features={str(n): float(v) for n, v in enumerate(scores.split(), 1)})
            for text, scores in nbest_list
        ]
        for nbest_list in rows
    ]
    kinds = {
        f"{name}, {'with' if inputs is lists else 'no'} scores": [nbest_list[:size] for nbest_list in inputs]
        for name, size in (("Whole lists", None), ("Cut to 5", 5), ("Cut to 1", 1))
        for inputs in (lists, texts)
    }
    outputs = {
        "The first hypothesis": [nbest_list[0] for nbest_list in texts],
        "Consensus chrF": list(map(consensus, texts)),
    }
    words = {name: [] for name in kinds}
    for fold, tested in enumerate(np.array_split(np.arange(len(source)), FOLDS)):
        train = np.setdiff1d(np.arange(len(source)), tested)
        test = slice(tested[0], tested[-1] + 1)
        nbest = [f"{n} ||| {text} |||{scores}" for n, old in enumerate(train) for text, scores in rows[old]]
        settings = "data.tokenize=none", f"resources.bitext=[{folder}/bitext.fr,{folder}/bitext.en]"
        estimator = trained(
            scratch / f"{fold}",
            [source[n] for n in train],
            [nbest],
            [[references[n] for n in train]],
            *settings,
        )
        for name, chosen in choices(estimator, source[test], lists[test]).items():
            outputs.setdefault(name, []).extend(chosen)
        for name, inputs in kinds.items():
            words[name] += [
                [word.p_correct for word in result.words]
                for result in estimator.score(source[test], inputs[test])
            ]
    show_bleu("`newstest2010-fr-en`", outputs, [references])
    show_calibration(words, outputs["The first hypothesis"], references)


def show_calibration(words, hypotheses, references):
    """Print the calibration error and IROC of the first hypotheses' words, judged by PER."""
    labels = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        tokens, reference_tokens = (
            unescape(pa.array([text]))[0].as_py().lower().split() for text in (hypothesis, reference)
        )
        labels += [
            tokens[: n + 1].count(word) <= reference_tokens.count(word) for n, word in enumerate(tokens)
        ]
    for name, probabilities in words.items():
        p = np.concatenate(probabilities)
        error = np.abs(np.bincount((p * 15).astype(int), p - labels)).sum() / len(p)
        print(f"| {name} | {error:.3f} | {roc_auc_score(labels, p):.3f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or ["systems", "news"]:
            {"systems": systems, "news": news}[part](Path(temporary))
