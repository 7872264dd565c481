"""Reading the sets that the ready-made model is measured on. None of them is trained on."""

import csv
import gzip
import io
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from timing import data_folder

PAIRS = "en-cs", "en-ja", "en-mr", "km-en", "ps-en", "en-de", "en-ru", "zh-en"
MQM_PAIRS = PAIRS[5:]


class Sentences(NamedTuple):
    sources: list[str]
    translations: list[str]
    z_scores: np.ndarray
    correct: np.ndarray  # whether each has no major error


class Words(NamedTuple):
    sources: list[str]
    translations: list[str]  # tokenised, without WMT's <EOS>
    tags: list[list[bool]]  # True for OK


def _lines(content: bytes) -> list[str]:
    return content.decode().removesuffix("\n").split("\n")


def _member(archive: Path, *endings: str) -> bytes:
    """Return the file of a zip archive with the first of the endings that any has."""
    with zipfile.ZipFile(archive) as files:
        names = [name for name in files.namelist() if "__MACOSX" not in name]
        return files.read(next(name for ending in endings for name in names if name.endswith(ending)))


def _test_lines(pair: str, name: str) -> list[str]:
    return _lines(gzip.decompress((data_folder() / f"wmt22-qe/test/{pair}/{name}.gz").read_bytes()))


def sentences(split: str, pair: str) -> Sentences:
    """Return the rated sentences of a pair of WMT22's `dev` or `test`.

    The test sets and four of the dev sets have only z-scores. A test sentence counts as correct from the
    z-score that leaves as many correct on dev as the raw ratings do; where dev has none either, from 0.
    """
    stem = data_folder() / "wmt22-qe/dev" / pair
    if pair in MQM_PAIRS:
        table = gzip.decompress(Path(f"{stem}.sentences.csv.gz").read_bytes())
        columns = "src", "mt", "z_score"
    else:
        table = _member(Path(f"{stem}.sentences.zip"), "untok_da.csv", "da.csv")
        columns = ("original", "translation", "z_mean") if pair == "en-mr" else ("source", "target", "z_mean")
    rows = list(csv.DictReader(io.StringIO(table.decode())))
    sources, translations, z_scores = ([row[column] for row in rows] for column in columns)
    z_scores, least = np.array(z_scores, float), 0.0
    correct = z_scores >= least
    if pair in MQM_PAIRS:  # The score is 100 less the penalty per 100 words, and a major error costs 5.
        correct = np.array([(100 - float(row["score"])) * len(row["mt"].split()) / 100 < 4.5 for row in rows])
    elif "mean" in rows[0]:
        correct = np.array([float(row["mean"]) >= 70 for row in rows])
    if split == "dev":
        return Sentences(sources, translations, z_scores, correct)
    if pair in MQM_PAIRS or "mean" in rows[0]:
        least = np.quantile(z_scores, 1 - correct.mean())
    z_scores = np.array(_test_lines(pair, "scores"), float)
    return Sentences(_test_lines(pair, "source"), _test_lines(pair, "mt"), z_scores, z_scores >= least)


def words(split: str, pair: str) -> Words:
    """Return the tagged sentences of a pair of WMT22's `dev` or `test`."""
    if split == "dev":
        archive = data_folder() / f"wmt22-qe/dev/{pair}.words.zip"
        sources, texts, tags = (_lines(_member(archive, ending)) for ending in (".src", ".mt", ".tags"))
    else:
        sources, texts, tags = (_test_lines(pair, name) for name in ("source", "mt.tok", "tags"))
    texts = [text.strip().removesuffix("<EOS>").strip() for text in texts]
    return Words(sources, texts, [[tag == "OK" for tag in line.split()[:-1]] for line in tags])


def records(name: str) -> list[dict]:
    """Return the objects of a compressed JSON Lines file among the real data."""
    return list(map(orjson.loads, gzip.decompress((data_folder() / name).read_bytes()).splitlines()))
