"""BLEU, chrF and TER in percent: sacrebleu's sentence scores, with its tokenisers for each script."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.escapes import replaced, unescape
from cemt.corpus.tokens import INVISIBLE, intern
from cemt.labels.comparison import Comparison
from cemt.labels.scripts import Script
from cemt.ops.matching import clipped_matches
from cemt.ops.ragged import Ragged, offsets_of
from cemt.ops.shifts import edits_with_shifts

_BLEU_ORDERS, _CHRF_ORDERS, _CHRF_BETA = 4, 6, 2
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # where `str.split` cuts
_VISIBLE = ~np.isin(np.arange(ord(_SPACES[-1]) + 2), list(map(ord, _SPACES)))  # The last is for all the rest.
_BETWEEN = "\ud800"  # A lone surrogate is in no valid text.
_WITHOUT_INVISIBLE = dict.fromkeys(INVISIBLE, "") | {"\u200b": " "}

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]
WordsOf = Callable[[pa.Array], Ragged]


def _split(texts: pa.Array) -> tuple[Ragged, pa.Array]:
    """Return each text's space-separated chunks as ids, and the distinct chunks, which stay in Arrow."""
    rows = pc.split_pattern(texts, " ")
    chunks = pc.dictionary_encode(rows.flatten())
    return Ragged(chunks.indices.to_numpy(), offsets_of(pc.list_value_length(rows))), chunks.dictionary


def _words(texts: pa.Array, tokenize: Callable[[str], str], plain: Callable[[pa.Array], pa.Array]) -> Ragged:
    """Cut texts into word ids with one call of a sacrebleu tokeniser, on the distinct chunks.

    It skips the `plain` chunks, which it would not change. Its rules treat a space and `_BETWEEN` alike, and
    look past neither.
    """
    chunks, strings = _split(texts)
    if pc.any(marked := pc.invert(plain(strings))).as_py():
        cut = tokenize(_BETWEEN.join(strings.filter(marked).to_pylist())).split(_BETWEEN)
        strings = pc.replace_with_mask(strings, marked, pa.array(cut, pa.string()))
    parts, words = _split(strings)
    ids, offsets = parts.filter(parts.tokens != pc.index(words, "").as_py()).arrays
    by_chunk = pa.LargeListArray.from_arrays(offsets, ids).take(chunks.tokens)
    return Ragged(
        by_chunk.flatten().to_numpy(writable=True, zero_copy_only=False),
        by_chunk.offsets.to_numpy()[chunks.offsets],
    )


def words_13a(texts: pa.Array) -> Ragged:
    """Cut texts into word ids as sacrebleu's `13a` does.

    A full stop or comma that ends a chunk is always a word. Splitting it off first leaves most chunks plain.
    """
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    texts = pc.binary_join_element_wise(pc.utf8_rtrim(texts, _SPACES), "", " ")
    for mark in ".,":
        texts = pc.replace_substring(texts, f"{mark} ", f" {mark} ")
    return _words(texts, Tokenizer13a(), pc.utf8_is_alnum)


def words_of(tokenize: Callable[[str], str], texts: pa.Array) -> Ragged:
    """Cut texts into word ids with any tokeniser, at the price of a call for each text."""
    return intern(pa.array([tokenize(text).split() for text in texts.to_pylist()], pa.list_(pa.string())))[0]


def _words_tercom(texts: pa.Array) -> Ragged:
    from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

    return _words(texts, TercomTokenizer(), partial(pc.match_substring_regex, pattern="^[a-z]*$"))


def _words_chinese(texts: pa.Array) -> Ragged:
    from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

    return words_of(TokenizerZh(), texts)


def _words_tercom_asian(texts: pa.Array) -> Ragged:
    """Cut texts for TER in Asian scripts. sacrebleu heeds `asian_support` only with `normalized`."""
    from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

    return words_of(TercomTokenizer(normalized=True, asian_support=True), texts)


def _by_script(
    comparison: Comparison, score: Callable[[Comparison, WordsOf], np.ndarray], cuts: Mapping[Script, WordsOf]
) -> np.ndarray:
    """Score each list with the tokeniser for its script."""
    batch, scripts = comparison.batch, comparison.scripts
    scores = np.empty(len(batch.texts))
    for script in np.unique(scripts):
        lists = np.flatnonzero(scripts == script)
        part = comparison if len(lists) == len(batch) else replace(comparison, batch=batch.take(lists))
        scores[batch.lists.token_indices(lists)] = score(part, cuts[script])
    return scores


def _composed(texts: pa.Array) -> pa.Array:
    """Put accents and Hangul in NFC, so that the way they are stored changes no score."""
    decomposed = np.asarray(pc.match_substring_regex(texts, r"[\pM\x{1100}-\x{11ff}]"))
    composed = pa.array(map(partial(normalize, "NFC"), texts.filter(decomposed).to_pylist()), pa.string())
    return pc.replace_with_mask(texts, decomposed, composed) if decomposed.any() else texts


def _sides(comparison: Comparison, cut: WordsOf) -> tuple[Ragged, Ragged]:
    """Cut the hypotheses and the references together, so that their ids agree."""
    size = len(comparison.batch.texts)
    texts = pa.concat_arrays([comparison.batch.texts, comparison.reference_texts])
    texts = unescape(texts) if comparison.conventions.unescape else texts
    texts = texts if comparison.conventions.invisible_count else replaced(texts, _WITHOUT_INVISIBLE)
    tokens, offsets = cut(_composed(texts)).arrays
    first, second = np.split(tokens, [offsets[size]])
    return Ragged(first, offsets[: size + 1]), Ragged(second, offsets[size:] - offsets[size])


def _characters(texts: pa.Array) -> Ragged:
    """Cut texts into code points, without the spaces."""
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")[0].as_py()
    points = np.frombuffer(joined.encode("utf-32-le"), np.int32)
    return Ragged(points, offsets_of(pc.utf8_length(texts))).filter(_VISIBLE.take(points, mode="clip"))


def ngram_totals(lengths: np.ndarray, orders: int) -> np.ndarray:
    """Return how many n-grams each sentence has, as [sentences, orders]."""
    return np.maximum(lengths[:, None] - np.arange(orders), 0)


def bleu_counts(comparison: Comparison, cut: WordsOf) -> Counts:
    """Return BLEU's statistics of each hypothesis, with the words that `cut` gives."""
    return _counts(comparison, *_sides(comparison, cut))


def _counts(comparison: Comparison, hypotheses: Ragged, references: Ragged) -> Counts:
    """Return the clipped matches and the n-grams by order, and the closest reference length."""
    matches = clipped_matches(
        hypotheses, comparison.batch.list_offsets, references, comparison.reference_offsets, _BLEU_ORDERS
    )
    wanted = references.lengths[comparison.choices]
    gaps = np.abs(wanted - hypotheses.lengths)
    closest = wanted.min(0, where=gaps == gaps.min(0), initial=wanted.max())
    return matches, ngram_totals(hypotheses.lengths, _BLEU_ORDERS), closest


def bleu(comparison: Comparison) -> np.ndarray:
    """Return sentence BLEU, tokenised by `13a`, by `zh` for Chinese, or by `char` for other such scripts."""
    cuts = dict.fromkeys(Script, _characters) | {Script.SPACED: words_13a, Script.CHINESE: _words_chinese}
    return _by_script(comparison, lambda part, cut: _smoothed(*bleu_counts(part, cut)), cuts)


def word_bleu(comparison: Comparison) -> np.ndarray:
    """Return sentence BLEU over the words that cemt's tokenizer gives."""
    return _smoothed(*_counts(comparison, comparison.batch.hypotheses, comparison.references))


def _smoothed(matches: np.ndarray, totals: np.ndarray, closest: np.ndarray) -> np.ndarray:
    """Return BLEU from its statistics, over the orders that the hypothesis is long enough for.

    The k-th order with no match gets 2^-k of one.
    """
    lengths = totals[:, 0]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=1))
    product = np.prod(smoothed / np.maximum(totals, 1), axis=1, where=totals > 0)
    brevity = np.exp(np.minimum(1 - closest / np.maximum(lengths, 1), 0))
    return 100 * brevity * product ** (1 / lengths.clip(1, _BLEU_ORDERS)) * (matches[:, 0] > 0)


def chrf(comparison: Comparison) -> np.ndarray:
    """Return chrF against the best reference, over the orders that both sides are long enough for."""
    hypotheses, references = _sides(comparison, _characters)
    lists = comparison.batch.list_offsets

    def against(choice: np.ndarray) -> np.ndarray:
        chosen = references.take(choice[lists[:-1]])
        matches = clipped_matches(hypotheses, lists, chosen, np.arange(len(lists)), _CHRF_ORDERS)
        sides = hypotheses.lengths, references.lengths[choice]
        orders = np.minimum(*sides).clip(1, _CHRF_ORDERS)
        precision, recall = (
            (matches / np.maximum(ngram_totals(lengths, _CHRF_ORDERS), 1)).sum(1) / orders
            for lengths in sides
        )
        mean = _CHRF_BETA**2 * precision + recall
        return 100 * ((1 + _CHRF_BETA**2) * precision * recall / np.where(mean > 0, mean, 1))

    return np.max([against(choice) for choice in comparison.choices], axis=0)


def ter(comparison: Comparison) -> np.ndarray:
    """Return TER: the fewest edits to a reference over their mean length, in lower case. It can top 100."""
    cuts = dict.fromkeys(Script, _words_tercom_asian) | {
        Script.SPACED: _words_tercom,
        Script.OTHER_UNSPACED: lambda texts: _characters(pc.utf8_lower(texts)),
    }
    return _by_script(comparison, _ter, cuts)


def _ter(comparison: Comparison, cut: WordsOf) -> np.ndarray:
    hypotheses, references = _sides(comparison, cut)
    edits = np.min(
        [edits_with_shifts(hypotheses, references, choice) for choice in comparison.choices], axis=0
    )
    mean = comparison.mean_length(references)
    return 100 * (edits / np.where(mean > 0, mean, np.maximum(edits, 1)))
