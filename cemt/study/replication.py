"""The paper's study from parallel text alone, on the lists of a system built from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from hydra.core.override_parser.types import Quote, QuotedString

from cemt.console import progress, track
from cemt.corpus.sentences import read_all_lines
from cemt.errors import InputError
from cemt.files.atomic import atomic_open, check_new_folder
from cemt.files.paths import File
from cemt.files.strings import as_lines
from cemt.smt.system import System
from cemt.training.config.parsing import config_of


def _held_out(sources: pa.Array, count: int, seed: int) -> np.ndarray:
    """Return a random mask of sentences that occur only once, so that the system has not seen them."""
    ids = np.asarray(pc.dictionary_encode(sources).indices)
    single = np.flatnonzero((np.bincount(ids)[ids] == 1) & (np.asarray(pc.utf8_length(sources)) > 0))
    if count > len(single) or count >= len(sources):
        raise InputError(
            f"The text has {len(single):,} sources that occur once: too few to translate {count:,} and to "
            "train on the rest. Lower --sentences."
        )
    return np.isin(np.arange(len(sources)), np.random.default_rng(seed).choice(single, count, replace=False))


def make_lists(
    bitext: Sequence[File],
    tune: Sequence[File] | None,
    folder: Path,
    sentences: int,
    count: int,
    encoding: str,
) -> None:
    """Write the two parts of the bitext, the system of the one, and its lists for the other."""
    check_new_folder(folder)
    sources, targets = read_all_lines(bitext, encoding)
    development = read_all_lines(tune, encoding) if tune else None
    held = _held_out(sources, sentences, seed=0)
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in {
        "source.txt": sources.filter(held),
        "reference.txt": targets.filter(held),
        "bitext.source.gz": sources.filter(~held),
        "bitext.target.gz": targets.filter(~held),
    }.items():
        with atomic_open(folder / name) as out:
            out.write(as_lines(lines))
    with progress("Training"):
        system = System.train(folder / "bitext.source.gz", folder / "bitext.target.gz")
    system = system.tuned(*(side.to_pylist() for side in development)) if development else system
    system.save(folder / "system")
    with atomic_open(folder / "nbest.gz") as out:
        for block in track("Translating", system.stream(folder / "source.txt", count)):
            out.write(as_lines(block.lines()))


def study_arguments(folder: Path, overrides: Sequence[str]) -> list[str]:
    """Return the checked arguments of `cemt train` that run the study on what `make_lists` writes."""

    def path(name: str) -> str:
        return QuotedString(str(folder / name).replace("${", r"\${"), Quote.double).with_quotes()

    arguments = [
        "experiment=paper",
        "correctness/sentence=nist",
        "data=files",
        f"data.train.source={path('source.txt')}",
        f"data.train.hypotheses={path('nbest.gz')}",
        f"data.train.references=[{path('reference.txt')}]",
        f"resources.bitext=[{path('bitext.source.gz')},{path('bitext.target.gz')}]",
        f"hydra.run.dir={path('study')}",
        *overrides,
    ]
    config_of(arguments)
    return arguments
