"""The benchmarks' inputs as files: the news lists, and made-up text of any size."""

import gzip
from contextlib import ExitStack
from functools import cache
from itertools import groupby
from pathlib import Path

import made_up
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from timing import data_folder
from xopen import xopen

from cemt.ops import Ragged

NEWS_LISTS, NEWS_SIZE = 500, 226  # newstest2010-fr-en has this many lists, of this mean size
_SYLLABLES = {"fr": ("bdfjlmnprstv", "aéiou"), "en": ("bdghkmnprstw", "aeiou")}


def news() -> Path:
    """Return the folder of the news lists."""
    return data_folder() / "newstest2010-fr-en"


def split(name: str, folder: Path) -> list[str]:
    """Return the overrides that make a folder's files the split of this name."""
    return [
        f"data.{name}.source={folder}/source.fr",
        f"data.{name}.hypotheses={folder}/nbest.gz",
        f"data.{name}.references=[{folder}/reference.en]",
    ]


def settings(folder: Path) -> list[str]:
    """Return the overrides of `cemt train` for the news lists, or for a folder like theirs."""
    return [
        "data=files",
        *split("train", folder),
        f"resources.bitext=[{folder}/bitext.fr,{folder}/bitext.en]",
        "data.tokenize=none",
    ]


def read(path: Path) -> list[str]:
    """Return the lines of a file, which may be compressed."""
    with xopen(path, encoding="utf-8", newline="\n") as lines:
        return [line.removesuffix("\n") for line in lines]


def news_lists() -> list[list[list[str]]]:
    """Return the words of each hypothesis of each news list."""
    with gzip.open(news() / "nbest.gz", "rt", encoding="utf-8") as lines:
        fields = (line.split("|||") for line in lines)
        return [[line[1].split() for line in group] for _, group in groupby(fields, lambda line: line[0])]


@cache
def _spellings(language: str) -> pa.Array:
    """Return a made-up word for each frequency rank. Commoner words are shorter."""
    consonants, vowels = _SYLLABLES[language]
    words = [pa.array(syllables := [c + v for c in consonants for v in vowels])]
    for _ in range(3):
        stems, endings = np.divmod(np.arange(min(len(words[-1]) * len(syllables), 3_000_000)), len(syllables))
        words.append(pc.binary_join_element_wise(words[-1].take(stems), words[0].take(endings), ""))
    return pa.concat_arrays(words)


def _joined(offsets: np.ndarray, strings: pa.Array, between: str) -> pa.Array:
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, strings), between)


def _spelled(sentences: Ragged, language: str) -> pa.Array:
    return _joined(sentences.offsets, _spellings(language).take(sentences.tokens), " ")


def _write(files: list, *texts: pa.Array) -> None:
    for file, lines in zip(files, texts, strict=True):
        file.write(_joined(np.array([0, len(lines)]), lines, "\n")[0].as_buffer().to_pybytes() + b"\n")


def write_bitext(folder: Path, pairs: int) -> tuple[Path, Path]:
    """Write a made-up bitext, and return its two files.

    A smaller one is the start of a larger one, if both sizes are multiples of 10,000.
    """
    rng, paths = np.random.default_rng(0), (folder / "bitext.fr", folder / "bitext.en")
    with paths[0].open("wb") as source, paths[1].open("wb") as target:
        for start in range(0, pairs, 10_000):
            sides = made_up.bitext(rng, min(pairs - start, 10_000))
            _write([source, target], *map(_spelled, sides, ("fr", "en")))
    return paths


def write_singles(folder: Path, count: int) -> list[Path]:
    """Write made-up sources, one translation of each and its reference, and return the three files."""
    rng, paths = np.random.default_rng(3), [folder / name for name in ("source.fr", "mt.en", "reference.en")]
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for start in range(0, count, 10_000):
            sources, outputs = made_up.bitext(rng, min(count - start, 10_000))
            sides = sources, outputs, made_up.translations(rng, sources, 0.3)
            _write(files, *map(_spelled, sides, ("fr", "en", "en")))
    return paths


def write_lists(folder: Path, lists: int, seed: int) -> None:
    """Write made-up lists like the news lists, in hundreds, with six scores that fall with the rank."""
    rng, count = np.random.default_rng(seed), 100
    numbers = pa.array([f"{-n / 100:.2f}" for n in range(20_000)])
    with ExitStack() as stack:
        names = "source.fr", "reference.en", "nbest.gz"
        files = [stack.enter_context(xopen(folder / name, "wb", compresslevel=1)) for name in names]
        for first in range(0, lists, count):
            sources = made_up.sentences(rng, count, made_up.NEWS_WORDS + 2)
            hypotheses = made_up.lists(rng, sources, NEWS_SIZE)
            ids, ranks = np.divmod(np.arange(len(hypotheses)), NEWS_SIZE)
            costs = (50 * hypotheses.lengths + ranks)[:, None] + rng.integers(0, 500, (len(ids), 6))
            scores = _joined(np.arange(len(ids) + 1) * 6, numbers.take(costs.ravel()), " ")
            fields = pa.array(first + ids).cast(pa.string()), _spelled(hypotheses, "en"), scores
            references = _spelled(made_up.translations(rng, sources, 0.3), "en")
            _write(files, _spelled(sources, "fr"), references, pc.binary_join_element_wise(*fields, " ||| "))
