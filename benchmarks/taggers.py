"""The GRU tagger beside the MLP: `python benchmarks/taggers.py [PAIR… | news]`, by default all of them."""

import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import corpora
import numpy as np
from neural import mlqe_pe_settings, read_test_set
from timing import call, header, row, timed

import cemt
from cemt.training.api import Run

PAIRS = "en-de", "en-zh", "ro-en", "et-en", "ne-en", "si-en", "ru-en"
MODELS, LEVELS = ("mlp", "gru"), ("word", "source_word")
BOTH_LEVELS = f"level=[{','.join(LEVELS)}]"


def train_both(scratch: Path, *settings: str) -> list[Run]:
    """Train an MLP and a GRU on the same stored features. Their messages stay out of the table."""
    shared = [*settings, f"cache_dir={scratch}/store"]
    with redirect_stdout(sys.stderr):
        return [
            cemt.train([*shared, f"model={model}", f"hydra.run.dir={mkdtemp(dir=scratch)}"])
            for model in MODELS
        ]


def show(title: str, figures: list[float]) -> None:
    """Print one row of a table."""
    print(f"| {title} | {' | '.join(f'{figure:.3f}' for figure in figures)} |", flush=True)


def mlqe_pe(pairs: list[str]) -> None:
    """Print each pair's MCC on test20, for words and for source words, and the means."""
    header("MCC", "Words, MLP", "Words, GRU", "Source words, MLP", "Source words, GRU")
    table = []
    for pair in pairs:
        with TemporaryDirectory() as scratch:
            runs = train_both(Path(scratch), *mlqe_pe_settings(pair), BOTH_LEVELS)
        table.append([run.metrics[level]["mcc"] for level in LEVELS for run in runs])
        show(pair, table[-1])
    show("Mean", np.mean(table, axis=0).tolist())


def news() -> None:
    """Print the word IROC on the news lists, over five folds."""
    with TemporaryDirectory() as scratch:
        runs = train_both(Path(scratch), *corpora.settings(corpora.news()), "level=word", "data.folds=5")
    header("Word IROC on the news lists", "MLP", "GRU")
    show("All hypotheses", [run.metrics["word"]["iroc"] for run in runs])
    show("Top hypotheses", [run.metrics["word"]["top"]["iroc"] for run in runs])


def tagger_scoring(scratch: Path) -> None:
    """Time scoring with each saved model. Speed does not depend on the weights, so they train one epoch."""
    runs = train_both(scratch, *mlqe_pe_settings("ro-en"), BOTH_LEVELS, "trainer.max_epochs=1")
    [test] = scratch.glob("store/mlqe-pe/ro-en-test-*.jsonl")
    sources, lists = read_test_set(test)
    mlp, gru = (timed(partial(run.estimator.score, sources, lists))[0] for run in runs)
    row(f"`estimator.score` with a GRU, {len(sources):,} ro-en sentences", "With an MLP", mlp, gru)
    commands = (partial(call, "cemt", "score", run.folder / "model", "--hypotheses", test) for run in runs)
    mlp, gru = (timed(command, 3)[0] for command in commands)
    row("The same by `cemt score`, from process start", "With an MLP", mlp, gru)


if __name__ == "__main__":
    names = sys.argv[1:] or [*PAIRS, "news"]
    if chosen_pairs := [name for name in names if name != "news"]:
        mlqe_pe(chosen_pairs)
    if "news" in names:
        news()
