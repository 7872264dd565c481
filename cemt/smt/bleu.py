"""Corpus BLEU. cemt counts the n-grams; sacrebleu tokenises, and computes the score and its signature."""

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
    """A corpus' BLEU, with the counts behind it. The tuples run from 1-grams to 4-grams."""

    score: float  # from 0 to 100, as in sacrebleu
    matches: tuple[int, ...]  # each n-gram counts at most as often as one reference has it
    totals: tuple[int, ...]
    brevity_penalty: float
    hypothesis_length: int
    reference_length: int  # of the reference closest in length to each hypothesis
    signature: str
    smooth: bool = True  # whether an order with no match was given a precision above 0

    @property
    def fraction(self) -> float:
        """The score from 0 to 1, as the lecture has it."""
        return min(self.score / 100, 1.0)  # sacrebleu's rounding puts a perfect score just over 100.

    @property
    def precisions(self) -> tuple[float, ...]:
        """The modified n-gram precisions, from 0 to 1. They are never smoothed."""
        return tuple(
            matches / max(total, 1) for matches, total in zip(self.matches, self.totals, strict=True)
        )

    def __str__(self) -> str:
        orders = enumerate(zip(self.precisions, self.matches, self.totals, strict=True), 1)
        lengths = f"hypothesis length {self.hypothesis_length}, reference length {self.reference_length}"
        fraction = "" if self.smooth else f" ({self.fraction:.4f} on a scale of 0 to 1)"
        return "\n".join(
            [
                f"BLEU = {self.score:.2f}{fraction}",
                *(
                    f"{n}-gram precision = {precision:.1%} ({matches}/{total})"
                    for n, (precision, matches, total) in orders
                ),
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
    smooth: bool = True,
) -> Bleu:
    """Return the BLEU of translations against one or more references.

    Args:
        hypotheses: a translation of each sentence.
        references: as in sacrebleu, one or more lists, each with a reference for every sentence.
        tokenize: one of `TOKENIZERS`. By default `13a`, or `zh` for Chinese and `char` for other scripts
            without spaces.
        smooth: if False, BLEU is as Papineni's lecture defines it: the brevity penalty times the geometric
            mean of the four modified precisions, and so 0 if any of them is 0. The default is sacrebleu's
            smoothing, which changes only that case.
    """
    sides = [hypotheses, *references]
    if len(sides) < 2 or not all(
        is_list(side) and all(isinstance(text, str) for text in side) for side in sides
    ):
        raise InputError('Give hypotheses and lists of references, as in ["he thinks"], [["he believes"]].')
    if len(sizes := dict.fromkeys(map(len, sides))) > 1:
        counts = "{} hypotheses but {} references".format(*sizes)
        raise InputError(f"There are {counts}. Give each list a reference for every hypothesis.")
    if lists := Lists.from_translations(None, [[text] for text in hypotheses]):
        lists.references = pa.array(zip(*references, strict=True), pa.list_(pa.string()))
    batches = [Batch.of(lists, Tokenizer("none"))] if lists else []
    return _bleu(batches, "The input", tokenize, lowercase, smooth)


def file_bleu(
    files: Files, *, tokenize: str | None = None, lowercase: bool = False, smooth: bool = True
) -> Bleu:
    """Return the BLEU of each list's first hypothesis, reading the files a block at a time.

    The options are those of `corpus_bleu`.
    """
    batches = read_batches(replace(files, top=1), Tokenizer("none"), labelled=True)
    return _bleu(batches, name_of(files.hypotheses), tokenize, lowercase, smooth)


def _no_nist_weights() -> NistWeights:
    return NistWeights.count(Text.join([]))


def _tokenizer_for(batch: Batch) -> str:
    """Return the name of the tokeniser that suits the script of the batch's references."""
    assert batch.reference_texts is not None
    [script] = scripts_of(batch.reference_texts, Ragged.numbering([len(batch.reference_texts)]))
    return {Script.SPACED: "13a", Script.CHINESE: "zh"}.get(script, "char")


def _bleu(batches: Iterable[Batch], name: str, tokenize: str | None, lowercase: bool, smooth: bool) -> Bleu:
    from sacrebleu.metrics.bleu import BLEU

    batches = iter(batches)
    if (first := next(batches, None)) is None:
        raise InputError(f"{name} has no translations. BLEU needs at least one.")
    tokenize = tokenize or _tokenizer_for(first)
    if tokenize not in TOKENIZERS:
        raise InputError(f"BLEU's tokeniser must be one of {', '.join(TOKENIZERS)}, not {tokenize!r}.")
    metric = BLEU(lowercase, tokenize=tokenize, smooth_method="exp" if smooth else "none")

    def prepare(text: str) -> str:
        return metric.tokenizer((text.lower() if lowercase else text).rstrip())

    split_words = words_13a if tokenize == "13a" and not lowercase else partial(words_of, prepare)
    batch_counts, reference_counts = [], set()
    for batch in chain([first], batches):
        comparison = Comparison(
            batch, _no_nist_weights, conventions=Conventions(unescape=True, invisible_count=True)
        )
        batch_counts.append([counts.sum(0) for counts in bleu_counts(comparison, split_words)])
        reference_counts.update(np.diff(comparison.reference_offsets).tolist())
    matches, totals, reference_length = (
        np.array(column, np.int64).sum(0).tolist() for column in zip(*batch_counts, strict=True)
    )
    result = metric.compute_bleu(matches, totals, totals[0], reference_length, metric.smooth_method)
    metric.num_refs = (
        reference_counts.pop() if len(reference_counts) == 1 else -1
    )  # sacrebleu's mark for a number that varies
    return Bleu(
        result.score,
        tuple(matches),
        tuple(totals),
        result.bp,
        totals[0],
        reference_length,
        str(metric.get_signature()),
        smooth,
    )
