"""The resources that features use, trained and saved together."""

from dataclasses import dataclass
from typing import TypeVar

from cemt.corpus import Bitext, Text, Tokenizer
from cemt.files.arrays import Arrays, prefixed, unprefixed
from cemt.neural.encoder_model import EncoderModel
from cemt.resources.dictionary import Dictionary
from cemt.resources.encoder import Encoder
from cemt.resources.language_model import LanguageModel
from cemt.resources.ngram_counts import NgramCounts
from cemt.resources.wordnet import WordNet

FLOOR = 1e-4  # Features treat all lower translation probabilities alike, so dictionaries drop them.
_MAX_SEGMENT_WORDS = 300  # EM's time grows with the square of the length, so it splits longer text.

T = TypeVar("T", Dictionary, LanguageModel)


@dataclass(frozen=True, eq=False)
class Resources:
    """The resources of one language pair. Each is None if there was no text to train it on."""

    target_lm: LanguageModel | None = None
    source_lm: LanguageModel | None = None
    forward: Dictionary | None = None  # P(target word | source word)
    backward: Dictionary | None = None  # P(source word | target word)
    source_counts: NgramCounts | None = None
    wordnet: WordNet | None = None  # of the target language; supplied by the user
    encoder: Encoder | None = None  # pretrained; `to_arrays` leaves it out
    network: EncoderModel | None = None  # trained by model=encoder; `to_arrays` leaves it out too

    @classmethod
    def fit(
        cls,
        text: Bitext | Text,
        tokenizer: Tokenizer,
        target_lm: LanguageModel | None = None,
        device: str = "cpu",
    ) -> "Resources":
        """Train on parallel text, or on target text alone. A `target_lm` is used instead of training one."""
        if isinstance(text, Text):
            return cls(target_lm or LanguageModel.fit(text, tokenizer))
        pairs = text.segmented(_MAX_SEGMENT_WORDS)
        return cls(
            target_lm or LanguageModel.fit(text.target, tokenizer),
            LanguageModel.fit(text.source, tokenizer),
            Dictionary.fit(pairs.source, pairs.target, tokenizer, device=device).pruned(FLOOR),
            Dictionary.fit(pairs.target, pairs.source, tokenizer, device=device).pruned(FLOOR),
            NgramCounts.fit(text.source),
        )

    def to_arrays(self) -> Arrays:
        """Return all the resources but the encoder and the network as named arrays, for saving."""
        parts = vars(self) | {"encoder": None, "network": None}
        return prefixed({name: part.to_arrays() for name, part in parts.items() if part})

    @classmethod
    def from_arrays(cls, arrays: Arrays, tokenizer: Tokenizer) -> "Resources":
        """Rebuild the resources from the result of `to_arrays`."""

        def part(name: str, kind: type[T]) -> T | None:
            part_arrays = unprefixed(arrays, name)
            return kind.from_arrays(part_arrays, tokenizer) if part_arrays else None

        models = part("target_lm", LanguageModel), part("source_lm", LanguageModel)
        dictionaries = part("forward", Dictionary), part("backward", Dictionary)
        counts, wordnet = unprefixed(arrays, "source_counts"), unprefixed(arrays, "wordnet")
        return cls(
            *models,
            *dictionaries,
            NgramCounts.from_arrays(counts) if counts else None,
            WordNet.from_arrays(wordnet) if wordnet else None,
        )
