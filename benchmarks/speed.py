"""cemt beside its peers, in one run. Name some of the parts to run only those."""

import gzip
import os
import shutil
import sys
import warnings
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from alignment import alignment
from features import features
from labels import surface_labels
from language_model import language_model
from neural import neural
from nltk.translate import AlignedSent, IBMModel1
from nltk.translate.nist_score import sentence_nist
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scoring import scoring
from sklearn.neural_network import MLPClassifier
from smt import translation, vowels
from timing import call, data_folder, figure, header, row, timed

import cemt
from cemt.corpus import Files, Text, Tokenizer, Vocabulary, read_batches
from cemt.features import GROUPS
from cemt.labels import Comparison, NistWeights, label_records
from cemt.models.bank import Member
from cemt.ops import Ragged, list_edit_distances, pairwise_edit_distance
from cemt.ops.launch import THREADS
from cemt.ops.ragged import offsets_of
from cemt.store.random_cache import Rows
from cemt.training import config
from cemt.training.app import settings_of
from cemt.training.data import prepare
from cemt.training.design import Design
from cemt.training.fit import fit_all
from cemt.training.levels import choose
from cemt.training.task import Task
from cemt.training.trainer import train_bank

NEWS = data_folder() / "newstest2010-fr-en"
NEWS_SETTINGS = [
    "data=files",
    f"data.train.source={NEWS}/source.fr",
    f"data.train.hypotheses={NEWS}/nbest.gz",
    f"data.train.references=[{NEWS}/reference.en]",
    f"resources.bitext=[{NEWS}/bitext.fr,{NEWS}/bitext.en]",
    "data.tokenize=none",
]


def read(path: Path) -> list[str]:
    return (
        (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        .decode()
        .split("\n")[:-1]
    )


def news_lists() -> list[list[list[str]]]:
    lines = (line.split("|||") for line in read(NEWS / "nbest.gz"))
    return [[fields[1].split() for fields in own] for _, own in groupby(lines, lambda fields: fields[0])]


def edit_distance(scratch: Path) -> None:
    """RapidFuzz gets its fastest input: strings with a small character for each word."""
    lists = [Ragged.of([words.add(h) for h in own]) for own in news_lists() for words in [Vocabulary()]]
    strings = [["".join(map(chr, own[n])) for n in range(len(own))] for own in lists]
    joined, offsets = Ragged.join(lists), offsets_of(list(map(len, lists)))

    def peer(workers: int) -> tuple[float, list[np.ndarray]]:
        return timed(
            lambda: [
                cdist(s, s, scorer=Levenshtein.distance, dtype=np.int32, workers=workers) for s in strings
            ]
        )

    (theirs, expected), (ours, found) = (
        peer(1),
        timed(lambda: [pairwise_edit_distance(*own.arrays) for own in lists]),
    )
    assert all(map(np.array_equal, found, expected))
    row("All-pairs edit distance, a call for each list, one thread", "RapidFuzz `cdist`", theirs, ours)
    (theirs, expected), (ours, found) = peer(THREADS), timed(lambda: list_edit_distances(joined, offsets))
    assert np.array_equal(found.tokens, np.concatenate(expected, axis=None))
    row("All-pairs edit distance, all lists in one call", "RapidFuzz `cdist`", theirs, ours)


def model1(scratch: Path) -> None:
    """`fast_align` is used if it is on the PATH, and is given its own format, uncompressed."""
    for name, stem in ("europarl-fr-en", "corpus"), ("multi30k-fr-en", "train"):
        source, target = (data_folder() / name / f"{stem}.{side}.gz" for side in ("fr", "en"))
        pairs = [(s, t) for s, t in zip(read(source), read(target), strict=True) if s.strip() and t.strip()]
        ours, _ = timed(partial(cemt.Dictionary.train, source, target, iterations=5))
        if shutil.which("fast_align"):
            (scratch / "pairs").write_text("".join(f"{s} ||| {t}\n" for s, t in pairs))
            beside, theirs = (
                "`fast_align -I 5`",
                timed(partial(call, "fast_align", "-I", "5", "-i", scratch / "pairs"), 3)[0],
            )
        else:
            aligned = [AlignedSent(t.split(), s.split()) for s, t in pairs]
            beside, theirs = "NLTK `IBMModel1`", timed(partial(IBMModel1, aligned, 5), 1)[0]
        row(f"Model 1 from files, `{name}`", beside, theirs, ours)


def labels(scratch: Path) -> None:
    """Both sides start from words in memory. NLTK fails under five words, and skips those hypotheses."""
    files = Files(NEWS / "nbest.gz", references=(NEWS / "reference.en",))
    batches = list(read_batches(files, Tokenizer("none"), labelled=True))
    pairs = [
        ([r.split()], h)
        for r, own in zip(read(NEWS / "reference.en"), news_lists(), strict=True)
        for h in own
        if len(h) >= 5
    ]

    def label() -> None:
        weights = NistWeights.count(Text.join(Text(batch.vocabulary, batch.references) for batch in batches))
        for batch in batches:
            label_records(Comparison(batch, lambda: weights))

    theirs, _ = timed(lambda: [sentence_nist(*pair) for pair in pairs], 1)
    row("WERg, NIST and three word tags", "NLTK sentence NIST alone", theirs, timed(label)[0])


def training(scratch: Path) -> None:
    """Three epochs of Adam over a million rows, in batches of 4,096. cemt also validates after each."""
    x = np.random.default_rng(0).standard_normal((1 << 20, 91), np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2] > 0
    train, val = Rows(scratch / "train", 92), Rows(scratch / "val", 92)
    for part in np.split(np.c_[x, y], 8):
        train.append(part)
    val.append(part[:4096])
    members, settings = (
        [Member(range(91), 91, 20, 1e-4, 0.5)],
        (config.Model(batch_size=4096), config.Trainer(max_epochs=3)),
    )
    warnings.filterwarnings("ignore", "Stochastic Optimizer")
    theirs, _ = timed(lambda: MLPClassifier([20], batch_size=4096, max_iter=3).fit(x, y), 3)
    ours, [best] = timed(lambda: train_bank(members, 91, train, val, *settings, seed=0), 3)
    assert best.epoch == 3 and best.loss < 0.3
    row("Training 91 → 20 → 1, streamed from disk", "scikit-learn `MLPClassifier` in memory", theirs, ours)


def bank(scratch: Path) -> None:
    """Sentence models on the news lists, from stored features to calibration: 8 groups at 4 hidden sizes."""
    settings = settings_of([*NEWS_SETTINGS, f"cache_dir={scratch}", "model.pool_words=false"])
    data = prepare(settings)
    task = Task.of(settings, data.folds[-1], "sentence")
    groups = [
        tuple(choose(settings, data.inputs, "sentence", name).features) for name in GROUPS if name != "single"
    ]
    designs = [Design(task, own, "mlp", hidden) for own in groups for hidden in (0, 5, 10, 20)]
    ours, together = timed(lambda: fit_all(settings, designs, scratch), 3)
    theirs, alone = timed(lambda: [fit_all(settings, [design], scratch)[design] for design in designs], 1)
    assert np.allclose(
        [own.val_iroc for own in alone], [together[own].val_iroc for own in designs], atol=0.01
    )
    row("A bank of 32 members", "32 fits in one process", theirs, ours)
    run = [
        "cemt",
        "train",
        *NEWS_SETTINGS,
        f"cache_dir={scratch}",
        "model.pool_words=false",
        "level=sentence",
    ]
    one, _ = timed(partial(call, *run, cwd=scratch), 2)
    row("That bank, plus one `cemt train`", "32 × one `cemt train`", 32 * one, ours + one)


def commands(scratch: Path) -> None:
    """From the start of a process to its end."""
    fresh = {"cwd": scratch, "env": os.environ | {"NUMBA_CACHE_DIR": str(scratch)}}
    lists = ["--source", NEWS / "source.fr", "--hypotheses", NEWS / "nbest.gz"]
    news = [*NEWS_SETTINGS, "data.folds=5"]
    works = {
        "`cemt --help`": (["--help"], 5),
        "`cemt train`, nothing compiled or stored": (["train"], 1),
        "`cemt train` again": (["train"], 1),
        "`cemt train` on the news lists, five folds, empty store": (
            ["train", *news, "hydra.run.dir=news"],
            1,
        ),
        "`experiment=paper` on them, five folds, empty store": (
            ["train", *news, "experiment=paper", "cache_dir=empty"],
            1,
        ),
        "`cemt score` on them": (["score", "news/model", *lists], 2),
        "`cemt score --all` on them": (["score", "news/model", *lists, "--all"], 2),
        "`cemt label` on them": (["label", *lists, "--references", NEWS / "reference.en"], 2),
    }
    for name, (arguments, repeats) in works.items():
        figure(name, f"{timed(partial(call, 'cemt', *arguments, **fresh), repeats)[0]:.2f} s")


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            edit_distance,
            model1,
            labels,
            surface_labels,
            features,
            scoring,
            training,
            bank,
            commands,
            alignment,
            language_model,
            translation,
            vowels,
            neural,
        )
    }
    header("Work", "Beside", "Peer", "cemt", "Ratio")
    for name in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder))
