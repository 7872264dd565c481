"""The ready-made model's training data: MLQE-PE and Google's MQM files, with their ratings on one scale.

In direct assessment, from 0 to 100, a translation from 70 up keeps the meaning. So `rating >= 70` is made to
stand for "no major error" in every corpus.
"""

import gzip
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from random import Random
from statistics import NormalDist

import numpy as np
import orjson

from cemt.corpus import Files, Label, Tokenizer, mlqe_pe
from cemt.corpus.judgements import Judgements, read_judged
from cemt.levels import SOURCE_WORD
from cemt.ops import Ragged

NO_MAJOR_ERROR = 70  # the least rating
MAJOR_PENALTY = 5  # of one major error, in MQM

# How many translations of each corpus are trained on. Encoding them takes most of the run's time.
MLQE_PE = dict.fromkeys(["en-de", "en-zh", "ro-en", "et-en", "ru-en", "ne-en", "si-en"], 7000)
MQM = {
    "newstest2020.en-de": 6000,
    "newstest2020.zh-en": 6000,
    "newstest2021.en-de": 3500,
    "newstest2021.zh-en": 3000,
    "ted.en-de": 2000,
    "ted.zh-en": 2000,
}
HELD_OUT = {"val": 200, "test": 50}  # translations of each corpus


def mlqe_pe_records(root: Path, pair: str, split: str) -> Iterator[dict]:
    """Yield a split without the system's log-probabilities.

    A rating is the raters' mean z-score, which evens out their strictness, put back on their scale.
    """
    files, name = mlqe_pe.members(mlqe_pe.archives(pair, root, root)[split]), mlqe_pe.SPLITS[split][1]
    z_scores, raw = (np.array(mlqe_pe.ratings(files, name, pair, column)) for column in ("z_mean", "mean"))
    ratings = raw.mean() + raw.std() * (z_scores - z_scores.mean()) / z_scores.std()
    for record, rating in zip(mlqe_pe.records(files, name, pair), ratings.tolist(), strict=True):
        [hypothesis] = record["hypotheses"]
        labels = {key: hypothesis[key] for key in ("text", "tags", "source_tags") if key in hypothesis}
        yield record | {"hypotheses": [labels | {"rating": round(rating, 2)}]}


def mqm_rating(penalty: float, words: int) -> float:
    """Return the rating of an MQM penalty. On each side of the threshold it falls with errors per word."""
    density = penalty / max(words, 1)
    if penalty < MAJOR_PENALTY:
        return max(100 * math.exp(-2 * density), NO_MAJOR_ERROR)
    return NO_MAJOR_ERROR * math.exp(-density)


def mqm_records(file: Path) -> dict[str, list[dict]]:
    """Return each split's distinct translations. All those of one source are in one split."""
    splits: dict[str, dict] = {"train": {}, "val": {}, "test": {}}
    for batch in read_judged(Files(str(file)), Judgements(), Tokenizer("none"), lambda *notice: None):
        sources = batch.source_texts.take(batch.lists.rows).to_pylist()
        tags = _tag_lines(batch.tags, batch.hypotheses)
        source_tags = _tag_lines(batch.source_tags, SOURCE_WORD.rows(batch))
        has_source_tags = batch.has(Label.SOURCE_TAGS) & (
            ".en-" in file.name
        )  # Chinese has no tokens to tag.
        for row, (source, text) in enumerate(zip(sources, batch.texts.to_pylist(), strict=True)):
            rating = round(mqm_rating(-float(batch.ratings[row]), len(text.split())), 2)
            hypothesis = {"text": text, "rating": rating, "tags": tags[row]}
            if has_source_tags[row]:
                hypothesis["source_tags"] = source_tags[row]
            split = {0: "val", 1: "val", 2: "test"}.get(zlib.crc32(source.encode()) % 25, "train")
            splits[split][source, text] = {"source": source, "hypotheses": [hypothesis]}
    return {split: list(records.values()) for split, records in splits.items()}


def _tag_lines(tags: np.ndarray | None, rows: Ragged) -> list[str]:
    if tags is None:
        return []
    return [" ".join(line) for line in np.split(np.where(tags, "OK", "BAD"), rows.offsets[1:-1])]


def spread_ratings(records: list[dict]) -> None:
    """Give the ratings a normal distribution, in the same order and each on its side of the threshold.

    A corpus of good translations, whose ratings lie close together, then teaches as much as any other.
    """
    hypotheses = [record["hypotheses"][0] for record in records]
    ratings = np.array([hypothesis["rating"] for hypothesis in hypotheses])
    ranks = sum(np.searchsorted(np.sort(ratings), ratings, side) for side in ("left", "right")) / 2
    quantile = NormalDist(sigma=20).inv_cdf
    threshold = quantile(np.mean(ratings < NO_MAJOR_ERROR))
    for hypothesis, share in zip(hypotheses, ranks / len(ratings), strict=True):
        hypothesis["rating"] = round(NO_MAJOR_ERROR + quantile(share) - threshold, 4)


def demetr_sources(data: Path) -> set[str]:
    """Return the sources of DEMETR, which the model is measured on. It shares a few with the MQM files."""
    with gzip.open(data / "demetr/changes.jsonl.gz") as lines:
        return {_unspaced(orjson.loads(line)["source"]) for line in lines}


def _unspaced(text: str) -> str:
    return "".join(text.split())


def write_corpora(data: Path, folder: Path) -> dict[str, str]:
    """Write NAME.train.jsonl, .val.jsonl and .test.jsonl for each corpus. Return its pair, by its name."""
    folder.mkdir(parents=True, exist_ok=True)
    pairs, kept_out = {}, demetr_sources(data)
    for corpus, size in (MLQE_PE | MQM).items():
        if corpus in MQM:
            splits = mqm_records(data / "mqm" / f"{corpus}.tsv.gz")
        else:
            splits = {
                split: list(mlqe_pe_records(data / "mlqe-pe", corpus, split)) for split in mlqe_pe.SPLITS
            }
        name = corpus.replace(".", "_")
        pairs[name] = corpus[-5:]
        for split, records in splits.items():
            spread_ratings(records)
            Random(0).shuffle(records)
            records = [record for record in records if _unspaced(record["source"]) not in kept_out]
            lines = [orjson.dumps(record) + b"\n" for record in records[: HELD_OUT.get(split, size)]]
            (folder / f"{name}.{split}.jsonl").write_bytes(b"".join(lines))
    return pairs
