"""A statistical dictionary: IBM Model 1's word translation probabilities."""

from dataclasses import dataclass, replace

import numpy as np

from cemt.corpus.text import Text, read_texts
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.files import Arrays, File
from cemt.ops import Ragged, TranslationTable, train_model1


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary:
    """P(target word | source word)."""

    source: Vocabulary
    target: Vocabulary
    table: TranslationTable
    tokenizer: Tokenizer

    @classmethod
    def train(
        cls,
        source_path: File,
        target_path: File,
        iterations: int = 5,
        *,
        empty_word: bool = True,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
        device: str = "cpu",
    ) -> "Dictionary":
        """Run EM on two files with one sentence a line.

        By default every source sentence has an empty word and EM starts uniform, as in Brown et al.
        With `empty_word=False` it starts uniform over the words that each source word is seen with.
        """
        tokenizer = Tokenizer(tokenize, lowercase)
        source, target = read_texts([source_path, target_path], tokenizer, encoding)
        return cls.fit(source, target, tokenizer, iterations, empty_word=empty_word, device=device)

    @classmethod
    def fit(
        cls,
        source: Text,
        target: Text,
        tokenizer: Tokenizer,
        iterations: int = 5,
        *,
        empty_word: bool = True,
        device: str = "cpu",
    ) -> "Dictionary":
        """As `train`, on text that `tokenizer` has already cut."""
        empty = len(source.vocabulary) if empty_word else None
        table = train_model1(source.sentences, target.sentences, iterations, empty_word=empty, device=device)
        return cls(source.vocabulary, target.vocabulary, table, tokenizer)

    @property
    def empty_word(self) -> int:
        """Its id, after those of the source words."""
        return len(self.source)

    def probability(self, word: str, given: str | None) -> float:
        """P(target `word` | source word `given`), or 0 if they were never seen together.

        None is the empty word.
        """
        fold = self.tokenizer.fold
        source = np.array([self.empty_word]) if given is None else self.source.lookup([fold(given)])
        return float(self.table.lookup(self.target.lookup([fold(word)]), source)[0])

    def pruned(self, floor: float) -> "Dictionary":
        """Without the pairs whose probability is under `floor`."""
        return replace(self, table=self.table.pruned(floor))

    def to_arrays(self) -> Arrays:
        return {
            "source": self.source.to_arrow(),
            "target": self.target.to_arrow(),
            "cells": self.table.cells.tokens,
            "offsets": self.table.cells.offsets,
            "probabilities": self.table.probabilities,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, tokenizer: Tokenizer) -> "Dictionary":
        table = TranslationTable(Ragged.checked(arrays["cells"], arrays["offsets"]), arrays["probabilities"])
        return cls(
            Vocabulary.from_arrow(arrays["source"]), Vocabulary.from_arrow(arrays["target"]), table, tokenizer
        )
