"""Reading, features and labels, beside a plain Python loop that only reads."""

import gzip
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from timing import data_folder, row, timed

from cemt.corpus import Batch, Bitext, Files, Text, Tokenizer, read_batches
from cemt.corpus.text import read_texts
from cemt.features import Context, Inputs, extract, select
from cemt.labels import Comparison, NistWeights, label_records
from cemt.levels import LEVELS
from cemt.ops.launch import prefetch_map
from cemt.resources import Resources

NEWS = data_folder() / "newstest2010-fr-en"


def plain_loop(path: Path = NEWS / "nbest.gz") -> None:
    """Read and split the lines of an N-best file, and do nothing with them."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            number, text, scores = line.split("|||")
            _ = int(number), text.split(), [float(score) for score in scores.split()]


def extract_all(tokenizer: Tokenizer, resources: Resources, levels: Sequence[str]) -> None:
    """Read the news lists, label them, and extract every feature that they allow without WordNet."""
    files = Files(NEWS / "nbest.gz", NEWS / "source.fr", (NEWS / "reference.en",))
    batches = list(read_batches(files, tokenizer, labelled=True))
    inputs = Inputs.of(batches)
    wanted = [feature for level in levels for feature in select(level, inputs).features]
    weights = NistWeights.count(Text.join(Text(batch.vocabulary, batch.references) for batch in batches))

    def work(batch: Batch) -> None:
        extract(Context(batch, resources, inputs), wanted)
        label_records(Comparison(batch, lambda: weights))

    list(prefetch_map(work, batches))  # as the store goes through its shards


def features(scratch: Path) -> None:
    """Time reading, extraction and labelling, with the resources fitted beforehand."""
    tokenizer = Tokenizer()
    resources = Resources.fit(
        Bitext(*read_texts([NEWS / "bitext.fr", NEWS / "bitext.en"], tokenizer)), tokenizer
    )
    for work, levels in (
        ("Read, all features and labels of sentences and words", ["sentence", "word"]),
        ("The same with those of source words", list(LEVELS)),
    ):
        ours, _ = timed(partial(extract_all, tokenizer, resources, levels))
        row(work, "A Python loop that only reads and splits", timed(plain_loop)[0], ours)
