"""Sentence BLEU, chrF and TER beside sacrebleu's, and the paper's labels beside NLTK's NIST."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import sacrebleu
from corpora import news_lists, read
from nltk.translate.nist_score import sentence_nist
from sacrebleu.tokenizers import tokenizer_13a, tokenizer_re, tokenizer_ter
from timing import data_folder, row, timed

from cemt.corpus import Batch, Files, Text, Tokenizer, read_batches
from cemt.labels import SENTENCE_MEASURES, Comparison, NistWeights, label_records

NEWS, WMT = data_folder() / "newstest2010-fr-en", data_folder() / "wmt22-zh-en"
PEERS = {"bleu": sacrebleu.BLEU(effective_order=True), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
NIST_LISTS = 40  # Both sides label these few, as NLTK is slow.


def cemt_scores(name: str, batch: Batch, texts: list[str], references: list[str]) -> np.ndarray:
    """Score a batch with a measure, starting from strings."""
    clear_caches()
    fresh = replace(batch, texts=pa.array(texts), reference_texts=pa.array(references))
    return SENTENCE_MEASURES[name].score(Comparison(fresh, None))


def sacrebleu_scores(name: str, pairs: list[tuple[str, list[str]]]) -> list[float]:
    """Score each hypothesis against its references with sacrebleu."""
    clear_caches()
    return [PEERS[name].sentence_score(*pair).score for pair in pairs]


def clear_caches() -> None:
    """Empty sacrebleu's caches of tokenised text, which would make a second run a look-up."""
    tokenizer_13a.Tokenizer13a.__call__.cache_clear()
    tokenizer_ter.TercomTokenizer.__call__.cache_clear()
    tokenizer_re.TokenizerRegexp.__call__.cache_clear()


def compare(name: str, what: str, batch: Batch) -> None:
    """Time one measure on both sides, and check that the scores are equal."""
    texts, references = batch.texts.to_pylist(), batch.reference_texts.to_pylist()
    offsets = batch.reference_offsets
    pairs = [
        (text, references[offsets[n] : offsets[n + 1]])
        for text, n in zip(texts, batch.lists.rows, strict=True)
    ]
    theirs, expected = timed(partial(sacrebleu_scores, name, pairs), 1 if name == "ter" else 2)
    ours, actual = timed(partial(cemt_scores, name, batch, texts, references))
    np.testing.assert_allclose(actual, expected, rtol=1e-12)
    work = f"Sentence {SENTENCE_MEASURES[name].title}, {len(texts):,} {what}"
    row(work, "sacrebleu, a sentence at a time", theirs, ours)


def surface_labels(scratch: Path) -> None:
    """Time BLEU, chrF and TER from strings in memory. For TER both sides get fewer lines."""
    lists, raw = (
        next(read_batches(files, Tokenizer(), labelled=True))
        for files in (
            Files(NEWS / "nbest.gz", references=(NEWS / "reference.en",)),
            Files(WMT / "systems/Online-B.en", references=(WMT / "reference-A.en",)),
        )
    )
    for name in PEERS:
        fewer = name == "ter"
        compare(name, "hypotheses of N-best lists", lists.take(np.arange(20)).top(5 if fewer else None))
        compare(name, "lines of raw text", raw.take(np.arange(100)) if fewer else raw)


def labels(scratch: Path) -> None:
    """Time the paper's labels on the first news lists, with both sides starting from words in memory.

    NLTK fails on a hypothesis of under five words, so it skips those.
    """
    files = Files(NEWS / "nbest.gz", references=(NEWS / "reference.en",))
    batch = next(read_batches(files, Tokenizer("none"), labelled=True)).take(np.arange(NIST_LISTS))
    references = read(NEWS / "reference.en")[:NIST_LISTS]
    pairs = [
        ([reference.split()], words)
        for reference, hypotheses in zip(references, news_lists()[:NIST_LISTS], strict=True)
        for words in hypotheses
        if len(words) >= 5
    ]

    def label() -> None:
        weights = NistWeights.count(Text(batch.vocabulary, batch.references))
        label_records(Comparison(batch, lambda: weights))

    theirs, _ = timed(lambda: [sentence_nist(*pair) for pair in pairs], 2)
    work = f"WERg, NIST and three word tags, {len(batch.hypotheses):,} hypotheses"
    row(work, "NLTK's NIST alone", theirs, timed(label)[0])
