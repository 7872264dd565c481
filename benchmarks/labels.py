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


def ours(name: str, batch: Batch, texts: list[str], references: list[str]) -> np.ndarray:
    forget()
    fresh = replace(batch, texts=pa.array(texts), reference_texts=pa.array(references))
    return SENTENCE_MEASURES[name].score(Comparison(fresh, None))


def theirs(name: str, pairs: list[tuple[str, list[str]]]) -> list[float]:
    forget()
    return [PEERS[name].sentence_score(*pair).score for pair in pairs]


def forget() -> None:
    """sacrebleu remembers what it has tokenised, which would make a second run a look-up."""
    tokenizer_13a.Tokenizer13a.__call__.cache_clear()
    tokenizer_ter.TercomTokenizer.__call__.cache_clear()
    tokenizer_re.TokenizerRegexp.__call__.cache_clear()


def compare(name: str, what: str, batch: Batch) -> None:
    texts, references = batch.texts.to_pylist(), batch.reference_texts.to_pylist()
    offsets = batch.reference_offsets
    pairs = [
        (text, references[offsets[n] : offsets[n + 1]])
        for text, n in zip(texts, batch.lists.rows, strict=True)
    ]
    peer, expected = timed(partial(theirs, name, pairs), 1 if name == "ter" else 2)
    own, found = timed(partial(ours, name, batch, texts, references))
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    work = f"Sentence {SENTENCE_MEASURES[name].title}, {len(texts):,} {what}"
    row(work, "sacrebleu, a sentence at a time", peer, own)


def surface_labels(scratch: Path) -> None:
    """Both sides start from strings in memory. sacrebleu builds each metric once. TER gets fewer lines."""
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

    theirs, _ = timed(lambda: [sentence_nist(*pair) for pair in pairs[::10]], 1)
    row("WERg, NIST and three word tags", "10 × NLTK's NIST alone on a tenth", 10 * theirs, timed(label)[0])
