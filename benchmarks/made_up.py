"""A made-up language pair, as word ids, in any amount. It needs only NumPy.

No two sentences are alike, and the vocabulary grows with the square root of the text, as a real one does.
"""

import numpy as np

from cemt.ops.ragged import Ragged, offsets_of

NEWS_WORDS = 31  # in a hypothesis of newstest2010-fr-en, on average
_COMMON = 3000  # words that follow Zipf's law. Beyond them, frequency falls with the square of the rank.
_VARYING = 12  # positions in a sentence where its hypotheses differ


def words(rng: np.random.Generator, count: int) -> np.ndarray:
    """Draw words, as frequency ranks from 0."""
    head = np.log(_COMMON)
    mass = rng.random(count) * (head + 1)
    ranks = np.where(mass < head, np.exp(mass), _COMMON / (head + 1.001 - mass))
    return ranks.astype(np.int32) - 1


def sentences(rng: np.random.Generator, count: int, length: int = NEWS_WORDS) -> Ragged:
    """Draw sentences of a mean length."""
    offsets = offsets_of(rng.gamma(4, (length - 1.5) / 4, count).astype(int) + 2)
    return Ragged(words(rng, offsets[-1]), offsets)


def translations(rng: np.random.Generator, sources: Ragged, noise: float = 0.2) -> Ragged:
    """Translate word for word, replacing a share of the words and dropping a few."""
    size = len(sources.tokens)
    tokens = np.where(rng.random(size) < noise, words(rng, size), sources.tokens)
    return Ragged(tokens, sources.offsets).filter(rng.random(size) > noise / 4)


def bitext(rng: np.random.Generator, count: int, length: int = 20) -> tuple[Ragged, Ragged]:
    """Draw sources, and return them with their translations."""
    sources = sentences(rng, count, length)
    return sources, translations(rng, sources)


def lists(rng: np.random.Generator, sources: Ragged, size: int) -> Ragged:
    """Draw `size` hypotheses for each source, which differ at about a dozen positions."""
    best = translations(rng, sources)
    varying = rng.random(len(best.tokens)) * best.spread(best.lengths) < _VARYING
    others = np.where(rng.random(len(varying)) < 0.15, -1, words(rng, len(varying))).astype(np.int32)
    copies, indices = best.take_with_indices(np.repeat(np.arange(len(best)), size))
    changed = varying[indices] & (rng.random(len(indices), np.float32) < 0.25)
    tokens = np.where(changed, others[indices], copies.tokens)
    return Ragged(tokens, copies.offsets).filter(tokens >= 0)
