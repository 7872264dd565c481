"""How well a language model predicts a text."""

import math
from dataclasses import astuple, dataclass
from operator import add


@dataclass(frozen=True)
class Perplexity:
    """The totals from which a text's perplexity is computed. Those of two texts can be added.

    The end of a sentence counts as a token.
    """

    sentences: int = 0
    words: int = 0
    unknown: int = 0  # words that the model lacks
    logprob: float = 0.0  # log10, of all the tokens
    unknown_logprob: float = 0.0  # log10, of the unknown words alone

    def __add__(self, other: "Perplexity") -> "Perplexity":
        return Perplexity(*map(add, astuple(self), astuple(other)))

    @property
    def with_unknown(self) -> float:
        """The perplexity over all tokens."""
        return _perplexity(self.logprob, self.words + self.sentences)

    @property
    def without_unknown(self) -> float:
        """The perplexity over the tokens that the model knows."""
        return _perplexity(self.logprob - self.unknown_logprob, self.words + self.sentences - self.unknown)

    def __float__(self) -> float:
        return self.with_unknown

    def __str__(self) -> str:
        return (
            f"Perplexity {self.with_unknown:,.2f} with unknown words, {self.without_unknown:,.2f} without. "
            f"Sentences: {self.sentences:,}; words: {self.words:,}; unknown: {self.unknown:,}."
        )


def _perplexity(logprob: float, tokens: int) -> float:
    exponent = -logprob / max(tokens, 1)
    return 10**exponent if exponent < 308 else math.inf
