"""Corpus BLEU: cemt counts the n-grams, and sacrebleu tokenises, aggregates and signs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch, Files, Lists, Text, Tokenizer, read_batches
from cemt.corpus.lists import is_list
from cemt.errors import InputError
from cemt.files.paths import name_of
from cemt.labels import Comparison, Conventions, NistWeights
from cemt.labels.scripts import Script, scripts_of
from cemt.labels.surface import bleu_counts, words_13a, words_of
from cemt.ops import Ragged

TOKENIZERS = ("13a", "intl", "zh", "char", "none")  # those that need no download and no other package


@dataclass(frozen=True)
class Bleu:
    """The score is in percent, as sacrebleu has it. The tuples run from 1-grams to 4-grams."""

    score: float
    matches: tuple[int, ...]  # each n-gram counts at most as often as one reference has it
    totals: tuple[int, ...]
    brevity_penalty: float
    hypothesis_length: int
    reference_length: int  # of the reference closest in length to each hypothesis
    signature: str

    @property
    def precisions(self) -> tuple[float, ...]:
        """The modified precisions, as fractions. The score smooths a zero; these do not."""
        return tuple(own / max(total, 1) for own, total in zip(self.matches, self.totals, strict=True))

    def __str__(self) -> str:
        orders = enumerate(zip(self.precisions, self.matches, self.totals, strict=True), 1)
        lengths = f"hypothesis length {self.hypothesis_length}, reference length {self.reference_length}"
        return "\n".join(
            [
                f"BLEU = {self.score:.2f}",
                *(f"{n}-gram precision = {share:.1%} ({own}/{total})" for n, (share, own, total) in orders),
                f"Brevity penalty = {self.brevity_penalty:.3f} ({lengths})",
                f"Signature = {self.signature}",
            ]
        )


def corpus_bleu(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    tokenize: str | None = None,
    lowercase: bool = False,
) -> Bleu:
    """`references` is as in sacrebleu: one or more lists, each with a translation of every sentence.

    The tokeniser is by default `13a`, or `zh` for Chinese and `char` for other scripts without spaces.
    """
    sides = [hypotheses, *references]
    if len(sides) < 2 or not all(
        is_list(side) and all(isinstance(own, str) for own in side) for side in sides
    ):
        raise InputError('Give hypotheses and lists of references, as in ["he thinks"], [["he believes"]].')
    if len(sizes := dict.fromkeys(map(len, sides))) > 1:
        counts = "{} hypotheses but {} references".format(*sizes)
        raise InputError(f"There are {counts}. Give each list a reference for every hypothesis.")
    if lists := Lists.given(None, [[text] for text in hypotheses]):
        lists.references = pa.array(zip(*references, strict=True), pa.list_(pa.string()))
    return _bleu([Batch.of(lists, Tokenizer("none"))] if lists else [], "The input", tokenize, lowercase)


def file_bleu(files: Files, *, tokenize: str | None = None, lowercase: bool = False) -> Bleu:
    """That of each list's first hypothesis, in flat memory."""
    batches = read_batches(replace(files, top=1), Tokenizer("none"), labelled=True)
    return _bleu(batches, name_of(files.hypotheses), tokenize, lowercase)


def _no_nist_weights() -> NistWeights:
    return NistWeights.count(Text.join([]))


def _tokenizer_for(batch: Batch) -> str:
    """That for the script of the batch's references together."""
    assert batch.reference_texts is not None
    [script] = scripts_of(batch.reference_texts, Ragged.numbering([len(batch.reference_texts)]))
    return {Script.SPACED: "13a", Script.CHINESE: "zh"}.get(script, "char")


def _bleu(batches: Iterable[Batch], name: str, tokenize: str | None, lowercase: bool) -> Bleu:
    from sacrebleu.metrics.bleu import BLEU

    batches = iter(batches)
    if (first := next(batches, None)) is None:
        raise InputError(f"{name} has no translations. BLEU needs at least one.")
    tokenize = tokenize or _tokenizer_for(first)
    if tokenize not in TOKENIZERS:
        raise InputError(f"BLEU's tokeniser must be one of {', '.join(TOKENIZERS)}, not {tokenize!r}.")
    metric = BLEU(lowercase, tokenize=tokenize)

    def prepare(text: str) -> str:
        return metric.tokenizer((text.lower() if lowercase else text).rstrip())

    cut = words_13a if tokenize == "13a" and not lowercase else partial(words_of, prepare)
    parts, sizes = [], set()
    for batch in chain([first], batches):
        comparison = Comparison(
            batch, _no_nist_weights, conventions=Conventions(unescape=True, invisible_count=True)
        )
        parts.append([counts.sum(0) for counts in bleu_counts(comparison, cut)])
        sizes.update(np.diff(comparison.reference_offsets).tolist())
    matches, totals, length = (np.array(own, np.int64).sum(0).tolist() for own in zip(*parts, strict=True))
    found = metric.compute_bleu(matches, totals, totals[0], length, metric.smooth_method)
    metric.num_refs = sizes.pop() if len(sizes) == 1 else -1  # sacrebleu's mark for a number that varies
    return Bleu(
        found.score, tuple(matches), tuple(totals), found.bp, totals[0], length, str(metric.get_signature())
    )
