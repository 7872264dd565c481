"""BLEU, chrF and TER of the text as written, in percent: sacrebleu's sentence scores, with its defaults."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus import Vocabulary
from cemt.corpus.tokens import intern
from cemt.labels.comparison import Comparison
from cemt.ops.matching import clipped_matches
from cemt.ops.ragged import Ragged, offsets_of
from cemt.ops.shifts import edits_with_shifts

_BLEU_ORDERS, _CHRF_ORDERS, _CHRF_BETA = 4, 6, 2
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # where `str.split` cuts
_VISIBLE = ~np.isin(np.arange(ord(_SPACES[-1]) + 2), list(map(ord, _SPACES)))  # The last is for all the rest.
_BETWEEN = "\ud800"  # A lone surrogate is in no valid text.


def _split_13a(chunks: list[str]) -> list[list[str]]:
    """The tokeniser's rules look one character aside, and treat a space and `_BETWEEN` alike."""
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    marked = _BETWEEN.join([chunk for chunk in chunks if not chunk.isalnum()])
    cut = iter(Tokenizer13a()(marked).split(_BETWEEN))
    return [[chunk] if chunk.isalnum() else next(cut).split() for chunk in chunks]


def _split_tercom(chunks: list[str]) -> list[list[str]]:
    return [chunk.lower().split() for chunk in chunks]


def _words(comparison: Comparison, split: Callable[[list[str]], list[list[str]]]) -> tuple[Ragged, Ragged]:
    """The hypotheses and the references. `split` sees each distinct space-separated chunk once."""
    texts = pa.concat_arrays([comparison.batch.texts, comparison.reference_texts])
    chunks, strings = intern(pc.split_pattern(pc.utf8_rtrim(texts, _SPACES), " "))
    parts = split(strings)
    ids = Vocabulary().add([word for words in parts for word in words])
    by_chunk = Ragged(ids, offsets_of(list(map(len, parts)))).take(chunks.tokens)
    offsets, size = by_chunk.offsets[chunks.offsets], len(comparison.batch.texts)
    first, second = np.split(by_chunk.tokens, [offsets[size]])
    return Ragged(first, offsets[: size + 1]), Ragged(second, offsets[size:] - offsets[size])


def _characters(texts: pa.Array) -> Ragged:
    """Code points, spaces aside."""
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")[0].as_py()
    points = np.frombuffer(joined.encode("utf-32-le"), np.int32)
    return Ragged(points, offsets_of(pc.utf8_length(texts))).filter(_VISIBLE.take(points, mode="clip"))


def _ngrams(lengths: np.ndarray, orders: int) -> np.ndarray:
    """[sentences, orders]: how many n-grams there are."""
    return np.maximum(lengths[:, None] - np.arange(orders), 0)


def bleu(comparison: Comparison) -> np.ndarray:
    """Over the orders that the hypothesis is long enough for. The k-th with no match gets 2^-k of one."""
    hypotheses, references = _words(comparison, _split_13a)
    matches = clipped_matches(
        hypotheses, comparison.batch.list_offsets, references, comparison.reference_offsets, _BLEU_ORDERS
    )
    lengths, totals = hypotheses.lengths, _ngrams(hypotheses.lengths, _BLEU_ORDERS)
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    product = np.prod(smoothed / np.maximum(totals, 1), axis=1, where=totals > 0)
    wanted = references.lengths[comparison.choices]
    gaps = np.abs(wanted - lengths)
    closest = wanted.min(0, where=gaps == gaps.min(0), initial=wanted.max())
    brevity = np.exp(np.minimum(1 - closest / np.maximum(lengths, 1), 0))
    return 100 * brevity * product ** (1 / lengths.clip(1, _BLEU_ORDERS)) * (matches[:, 0] > 0)


def chrf(comparison: Comparison) -> np.ndarray:
    """Over the orders that both sides are long enough for, with the reference that gives the most."""
    hypotheses, references = _characters(comparison.batch.texts), _characters(comparison.reference_texts)
    lists = comparison.batch.list_offsets

    def against(choice: np.ndarray) -> np.ndarray:
        own = references.take(choice[lists[:-1]])
        matches = clipped_matches(hypotheses, lists, own, np.arange(len(lists)), _CHRF_ORDERS)
        sides = hypotheses.lengths, references.lengths[choice]
        orders = np.minimum(*sides).clip(1, _CHRF_ORDERS)
        precision, recall = (
            (matches / np.maximum(_ngrams(lengths, _CHRF_ORDERS), 1)).sum(1) / orders for lengths in sides
        )
        mean = _CHRF_BETA**2 * precision + recall
        return 100 * ((1 + _CHRF_BETA**2) * precision * recall / np.where(mean > 0, mean, 1))

    return np.max([against(choice) for choice in comparison.choices], axis=0)


def ter(comparison: Comparison) -> np.ndarray:
    """The fewest edits to any reference, over their mean length, in lower case. It can exceed 100."""
    hypotheses, references = _words(comparison, _split_tercom)
    edits = np.min(
        [edits_with_shifts(hypotheses, references, choice) for choice in comparison.choices], axis=0
    )
    mean = comparison.mean_length(references)
    return 100 * (edits / np.where(mean > 0, mean, np.maximum(edits, 1)))
