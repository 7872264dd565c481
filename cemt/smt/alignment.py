"""Word alignment of parallel text."""

import numpy as np

from cemt.corpus import Bitext, Tokenizer
from cemt.corpus.sentences import Sentences
from cemt.corpus.spacing import SpacedBitext
from cemt.errors import InputError
from cemt.ops.diagonal import best_alignment
from cemt.ops.links import HEURISTICS, Links, symmetrise
from cemt.ops.ragged import Ragged

__all__ = ["Links", "align", "align_bitext", "check_settings"]

DIRECTIONS = "symmetric", "forward", "reverse"


def check_settings(direction: str, heuristic: str) -> None:
    """Raise InputError for an unknown direction or heuristic."""
    for name, value, allowed in ("direction", direction, DIRECTIONS), ("heuristic", heuristic, HEURISTICS):
        if value not in allowed:
            raise InputError(f"The {name} must be one of {', '.join(allowed)}, not {value!r}.")


def align_bitext(
    bitext: Bitext,
    direction: str = "symmetric",
    *,
    iterations: int | None = 5,
    diagonal: bool = True,
    heuristic: str = "grow-diag-final-and",
) -> Links:
    """Align the words of each sentence pair of a bitext, and return the links.

    `forward` gives each target word at most one link, and `reverse` each source word. `symmetric` joins
    the two by the `heuristic`, which may also be `intersection` or `union`.
    The model is that of Dyer et al. (2013) or, without `diagonal`, Model 1.
    """
    check_settings(direction, heuristic)
    source, target = bitext.source.sentences, bitext.target.sentences

    def one_direction(other_side: Ragged, words: Ragged, is_needed: bool) -> Ragged:
        """Return the word of the other side that each word is linked to, or -1."""
        if is_needed:
            return best_alignment(other_side, words, iterations, diagonal)
        return Ragged(np.full_like(words.tokens, -1), words.offsets)

    forward = one_direction(source, target, direction != "reverse")
    reverse = one_direction(target, source, direction != "forward")
    return symmetrise(forward, reverse, heuristic if direction == "symmetric" else "union")


def align(
    source: Sentences,
    target: Sentences,
    direction: str = "symmetric",
    *,
    iterations: int | None = 5,
    diagonal: bool = True,
    heuristic: str = "grow-diag-final-and",
    tokenize: str = "unicode",
    lowercase: bool = True,
    encoding: str = "utf-8",
) -> list[list[tuple[int, int]]]:
    """Align two files or two lists of sentences. Return each pair's (source, target) positions of links.

    Positions count space-separated tokens from 0. The settings are those of `align_bitext`.
    """
    check_settings(direction, heuristic)
    text = SpacedBitext.read(source, target, Tokenizer(tokenize, lowercase), encoding)
    links = align_bitext(
        text.bitext, direction, iterations=iterations, diagonal=diagonal, heuristic=heuristic
    )
    return text.onto_tokens(links).tolist()
