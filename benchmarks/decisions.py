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
from cemt.training.app import train

DATA = Path(os.environ["CEMT_DATA"])
FOLDS, CHRF_ORDERS = 5, 6


def lines(path):
    return path.read_bytes().decode().split("\n")[:-1]


def written(path, texts):
    path.write_bytes("".join(f"{text}\n" for text in texts).encode())
    return path


def trained(folder, source, systems, references, *settings):
    folder.mkdir()
    given = []
    for name, texts in ("hypotheses", systems), ("references", references):
        paths = [str(written(folder / f"{name}{n}", own)) for n, own in enumerate(texts)]
        given.append(f"data.train.{name}=[{','.join(paths)}]")
    given += [f"data.train.source={written(folder / 'source', source)}", f"cache_dir={folder}/store"]
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
        train(["data=files", *given, f"hydra.run.dir={folder}/run", *settings])
    return cemt.load(folder / "run/model")


def consensus(texts):
    """The hypothesis with the highest mean chrF against its list.

    With an n-gram's occurrences numbered, the clipped matches of all pairs are one matrix product.
    """
    letters = Ragged.of([list(map(ord, "".join(text.split()))) for text in texts])
    room, ngrams, precision = (
        letters.spread(letters.lengths) - letters.positions,
        np.zeros_like(letters.tokens),
        0,
    )
    for n in range(CHRF_ORDERS):
        ngrams, first = distinct(pair(ngrams, np.roll(letters.tokens, -n)))
        own = Ragged(ngrams, letters.offsets).filter(room > n)
        columns, first = distinct(pair(own.tokens, occurrences_of(own, len(first))[0].astype(np.int32)))
        has = np.zeros((len(texts), len(first)), np.float32)
        has[own.rows, columns] = 1
        precision = precision + has @ has.T / np.maximum(own.lengths, 1)[:, None]
    return texts[(precision * precision.T / np.maximum(4 * precision + precision.T, 1e-9)).mean(1).argmax()]


def show_bleu(title, outputs, references):
    """Each is tested against the first by paired bootstrap resampling."""
    metric = {"BLEU": sacrebleu.BLEU(force=True, references=references)}
    _, scores = PairedTest(list(outputs.items()), metric, None, test_type="bs")()
    for name, own in zip(outputs, scores["BLEU"], strict=True):
        print(
            f"| {title} | {name} | {own.score:.2f} | {'' if own.p_value is None else f'{own.p_value:.3f}'} |"
        )


def choices(estimator, source, lists):
    return {
        "`select`": [result.text for result in cemt.select(estimator, source, lists)],
        "`select --recombine`": cemt.recombine(estimator, source, lists),
    }


def systems(scratch):
    """Trained on the odd lines, and tested on the even."""
    folder = DATA / "wmt22-zh-en"
    source, outputs = lines(folder / "source.zh"), list(map(lines, sorted((folder / "systems").iterdir())))
    references = [lines(folder / f"reference-{name}.en") for name in "AB"]
    odd = [[own[::2] for own in texts] for texts in (outputs, references)]
    estimator = trained(scratch / "systems", source[::2], *odd)
    outputs, references = ([own[1::2] for own in texts] for texts in (outputs, references))
    lists = list(map(list, zip(*outputs, strict=True)))
    best = max(outputs, key=lambda own: sacrebleu.corpus_bleu(own, references).score)
    found = {"The best system": best, "Consensus chrF": list(map(consensus, lists))}
    show_bleu("`wmt22-zh-en`", found | choices(estimator, source[1::2], lists), references)


def news(scratch):
    """Five contiguous folds."""
    folder = DATA / "newstest2010-fr-en"
    source, references = lines(folder / "source.fr"), lines(folder / "reference.en")
    rows = [[] for _ in source]
    for line in gzip.decompress((folder / "nbest.gz").read_bytes()).decode().split("\n")[:-1]:
        number, text, scores = line.split("|||")
        rows[int(number)].append((text.strip(), scores))
    texts = [[text for text, _ in own] for own in rows]
    lists = [
        [
            cemt.Hypothesis(text, features={str(n): float(v) for n, v in enumerate(scores.split(), 1)})
            for text, scores in own
        ]
        for own in rows
    ]
    kinds = {
        f"{name}, {'with' if given is lists else 'no'} scores": [own[:size] for own in given]
        for name, size in (("Whole lists", None), ("Cut to 5", 5), ("Cut to 1", 1))
        for given in (lists, texts)
    }
    found = {"The first hypothesis": [own[0] for own in texts], "Consensus chrF": list(map(consensus, texts))}
    words = {name: [] for name in kinds}
    for fold, tested in enumerate(np.array_split(np.arange(len(source)), FOLDS)):
        kept, held = np.setdiff1d(np.arange(len(source)), tested), slice(tested[0], tested[-1] + 1)
        nbest = [f"{n} ||| {text} |||{scores}" for n, own in enumerate(kept) for text, scores in rows[own]]
        settings = "data.tokenize=none", f"resources.bitext=[{folder}/bitext.fr,{folder}/bitext.en]"
        estimator = trained(
            scratch / f"{fold}",
            [source[n] for n in kept],
            [nbest],
            [[references[n] for n in kept]],
            *settings,
        )
        for name, own in choices(estimator, source[held], lists[held]).items():
            found.setdefault(name, []).extend(own)
        for name, given in kinds.items():
            words[name] += [
                [word.p_correct for word in own.words] for own in estimator.score(source[held], given[held])
            ]
    show_bleu("`newstest2010-fr-en`", found, [references])
    show_calibration(words, found["The first hypothesis"], references)


def show_calibration(words, hypotheses, references):
    """Of the first hypotheses' words, which are correct by PER."""
    labels = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        own, other = (
            unescape(pa.array([text]))[0].as_py().lower().split() for text in (hypothesis, reference)
        )
        labels += [own[: n + 1].count(word) <= other.count(word) for n, word in enumerate(own)]
    for name, own in words.items():
        p = np.concatenate(own)
        error = np.abs(np.bincount((p * 15).astype(int), p - labels)).sum() / len(p)
        print(f"| {name} | {error:.3f} | {roc_auc_score(labels, p):.3f} |")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or ["systems", "news"]:
            {"systems": systems, "news": news}[part](Path(temporary))
