"""A statistical dictionary: word translation probabilities, by counting or by IBM Model 1."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np
import pyarrow as pa

from cemt.corpus.link_lines import Alignment, Choices, choices_as_line, read_links
from cemt.corpus.sentences import Sentences
from cemt.corpus.spacing import SpacedBitext
from cemt.corpus.text import Bitext, Text, read_texts
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.files.paths import File
from cemt.ops import Ragged, TranslationTable, train_model1
from cemt.ops.links import Links
from cemt.ops.model1 import Pairs, count_cooccurrences, log_likelihood


@dataclass(frozen=True, eq=False, repr=False)
class Dictionary:
    """Word translation probabilities, P(target word | source word).

    Methods take a text as the path of a file with one sentence a line, or as a list of sentences.
    """

    source: Vocabulary
    target: Vocabulary
    table: TranslationTable
    tokenizer: Tokenizer
    totals: np.ndarray | None = None  # each source word's count, where the probabilities are ratios of counts

    @classmethod
    def train(
        cls,
        source: Sentences,
        target: Sentences,
        iterations: int | None = 5,
        *,
        empty_word: bool = True,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
        device: str = "cpu",
    ) -> "Dictionary":
        """Train IBM Model 1 by EM, for so many iterations or, with `iterations=None`, until it converges.

        By default every source sentence has an empty (NULL) word and EM starts uniform, as in Brown et al.
        With `empty_word=False` it starts uniform over the words that each source word is seen with.
        """
        tokenizer = Tokenizer(tokenize, lowercase)
        sources, targets = read_texts([source, target], tokenizer, encoding)
        return cls.fit(sources, targets, tokenizer, iterations, empty_word=empty_word, device=device)

    @classmethod
    def fit(
        cls,
        source: Text,
        target: Text,
        tokenizer: Tokenizer,
        iterations: int | None = 5,
        *,
        empty_word: bool = True,
        device: str = "cpu",
    ) -> "Dictionary":
        """Train as `train` does, on text that `tokenizer` has already split into words."""
        empty = len(source.vocabulary) if empty_word else None
        table = train_model1(source.sentences, target.sentences, iterations, empty_word=empty, device=device)
        return cls(source.vocabulary, target.vocabulary, table, tokenizer)

    @classmethod
    def from_cooccurrences(
        cls,
        source: Sentences,
        target: Sentences,
        *,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
    ) -> "Dictionary":
        """Estimate by counting each word of a source sentence once with each word of its translation."""
        tokenizer = Tokenizer(tokenize, lowercase)
        bitext = Bitext(*read_texts([source, target], tokenizer, encoding))
        pairs = Pairs.of(bitext.source.sentences, bitext.target.sentences)
        return cls._from_counts(bitext, TranslationTable(pairs.cells, count_cooccurrences(pairs)), tokenizer)

    @classmethod
    def from_alignments(
        cls,
        source: Sentences,
        target: Sentences,
        alignments: File | Sequence[Alignment],
        *,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
    ) -> "Dictionary":
        """Estimate by counting the links of known word alignments.

        Each sentence pair has a list of (source position, target position), or a line such as `0-0 1-2`, in a
        list or a file. Positions count space-separated tokens from 0. In a line, `1-2:0.9` is an uncertain
        link, which counts for 0.9.
        """
        tokenizer = Tokenizer(tokenize, lowercase)
        text = SpacedBitext.read(source, target, tokenizer, encoding)
        links, probabilities = text.onto_words(*read_links(alignments, text, encoding))
        return cls.from_links(text.bitext, links, tokenizer, probabilities)

    @classmethod
    def from_uncertain_alignments(
        cls,
        source: Sentences,
        target: Sentences,
        alignments: Sequence[Choices],
        *,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
    ) -> "Dictionary":
        """Estimate from several possible alignments of each sentence pair.

        Each pair has a list of (alignment, probability), and a link counts for its alignment's probability.
        """
        lines = [choices_as_line(choices, line) for line, choices in enumerate(alignments, 1)]
        return cls.from_alignments(
            source, target, lines, tokenize=tokenize, lowercase=lowercase, encoding=encoding
        )

    @classmethod
    def from_links(
        cls, bitext: Bitext, links: Links, tokenizer: Tokenizer, probabilities: np.ndarray | None = None
    ) -> "Dictionary":
        """Estimate by counting links between the words of a bitext, each weighted by its probability.

        If the links of a target word add up to less than 1, the rest is counted for the empty word.
        """
        source, target = bitext.source.sentences, bitext.target.sentences
        counts = np.ones(len(links.source)) if probabilities is None else probabilities
        linked_tokens = target.offsets[links.rows] + links.target
        unlinked = np.maximum(1 - np.bincount(linked_tokens, counts, len(target.tokens)), 0).round(9)
        empty = np.full_like(target.tokens, len(bitext.source.vocabulary))
        table = TranslationTable.of(
            np.concatenate([target.tokens[linked_tokens], target.tokens]),
            np.concatenate([source.tokens[source.offsets[links.rows] + links.source], empty]),
            np.concatenate([counts, unlinked]),
        )
        return cls._from_counts(bitext, table, tokenizer)

    @classmethod
    def _from_counts(cls, bitext: Bitext, counts: TranslationTable, tokenizer: Tokenizer) -> "Dictionary":
        sources = counts.cells.tokens
        totals = np.bincount(sources, counts.probabilities, len(bitext.source.vocabulary) + 1)
        table = TranslationTable(counts.cells, counts.probabilities / totals[sources])
        return cls(bitext.source.vocabulary, bitext.target.vocabulary, table, tokenizer, totals)

    @classmethod
    def of(
        cls, entries: Mapping[str, Mapping[str, float]], *, tokenize: str = "unicode", lowercase: bool = True
    ) -> "Dictionary":
        """Make a dictionary from `{source word: {target word: probability}}`, without normalising it."""
        tokenizer = Tokenizer(tokenize, lowercase)
        cells: dict[tuple[str, str], float] = {}
        for source_word, translations in entries.items():
            for word, probability in translations.items():
                cell = tokenizer.fold(source_word), tokenizer.fold(word)
                if not isinstance(probability, Real) or not 0 <= probability <= 1:
                    raise InputError(
                        f"P({word} | {source_word}) is {probability!r}. Give a number from 0 to 1."
                    )
                if cell in cells:
                    raise InputError(
                        f"P({word} | {source_word}) is given twice. Drop one, or set lowercase=False."
                    )
                cells[cell] = probability
        source, target = Vocabulary(), Vocabulary()
        ids = target.add(word for _, word in cells), source.add(source_word for source_word, _ in cells)
        return cls(source, target, TranslationTable.of(*ids, np.fromiter(cells.values(), float)), tokenizer)

    def __repr__(self) -> str:
        return f"<Dictionary of {len(self.source):,} source and {len(self.target):,} target words>"

    @property
    def empty_word(self) -> int:
        """The id of the empty word, which follows the ids of the source words."""
        return len(self.source)

    def _source_ids(self, words: Sequence[str | None]) -> np.ndarray:
        ids = self.source.lookup(self.tokenizer.fold(word or "") for word in words)
        ids[[word is None for word in words]] = self.empty_word
        return ids

    def probability(self, word: str, given: str | None) -> float:
        """Return P(target `word` | source word `given`), or 0 if they were never seen together.

        `given=None` is the empty word.
        """
        target = self.target.lookup([self.tokenizer.fold(word)])
        return float(self.table.lookup(target, self._source_ids([given]))[0])

    def count(self, word: str, given: str | None) -> float:
        """Return how often the target `word` was counted with the source word `given`."""
        if self.totals is None:
            raise InputError("This dictionary holds no counts. Make one from co-occurrences or alignments.")
        return round(self.probability(word, given) * float(self.totals[self._source_ids([given])[0]]), 6)

    @cached_property
    def _cells_by_source(self) -> Ragged:
        """A row for each source id, with its nonzero table cells. Row -1 is empty."""
        sources = np.where(self.table.probabilities > 0, self.table.cells.tokens, np.int32(-1))
        return Ragged.grouping(sources, self.empty_word + 2)

    @cached_property
    def _target_words(self) -> pa.Array:
        return self.target.to_arrow()

    def entries(self, words: Sequence[str | None] | None = None, top: int | None = None) -> pa.Table:
        """Return a table of `source`, `target` and `probability`, by source word and likeliest first.

        Args:
            words: the source words, where None is the empty word. By default all but that one, sorted.
            top: how many translations to give for each word. By default all.
        """
        if top is not None and top < 0:
            raise InputError(f"top is {top}. Ask for 0 or more translations, or for all with None.")
        words = sorted(self.source) if words is None else words
        cells = self._cells_by_source.take(self._source_ids(words) % len(self._cells_by_source))
        order = np.lexsort(
            [-self.table.probabilities[cells.tokens], cells.rows.astype(np.min_scalar_type(len(words)))]
        )
        cells = Ragged(cells.tokens[order], cells.offsets)
        if top is not None:
            cells = cells.filter(cells.positions < top)
        names = pa.array([word and self.tokenizer.fold(word) for word in words], pa.string())
        return pa.table(
            {
                "source": names.take(cells.rows),
                "target": self._target_words.take(self.table.cells.rows[cells.tokens]),
                "probability": self.table.probabilities[cells.tokens],
            }
        )

    def translations(self, word: str | None, top: int | None = None) -> list[tuple[str, float]]:
        """Return a source word's (translation, probability) pairs, best first. An unknown word has none."""
        _, targets, probabilities = self.entries([word], top).to_pydict().values()
        return list(zip(targets, probabilities, strict=True))

    def log_likelihood(
        self, source: Sentences, target: Sentences, *, floor: float = 0.0, encoding: str = "utf-8"
    ) -> float:
        """Return ln P(target | source) under Model 1, given the lengths, summed over the sentence pairs.

        A word that nothing in its source translates makes it -inf, unless probabilities have a `floor`.
        """
        sources, targets = read_texts([source, target], self.tokenizer, encoding)
        has_empty_word = (self.table.cells.tokens == self.empty_word).any()
        pairs = Pairs.of(
            sources.sentences, targets.sentences, len(sources.vocabulary) if has_empty_word else None
        )
        probabilities = self.table.lookup(
            self.target.lookup(targets.vocabulary)[pairs.cells.rows],
            self._source_ids([*sources.vocabulary, None])[pairs.cells.tokens],
        )
        return log_likelihood(pairs, np.maximum(probabilities, floor))

    def pruned(self, floor: float) -> "Dictionary":
        """Return the dictionary without the word pairs whose probability is under `floor`."""
        return replace(self, table=self.table.pruned(floor))

    def to_arrays(self) -> Arrays:
        """Return the dictionary as named arrays, for saving."""
        return {
            "source": self.source.to_arrow(),
            "target": self.target.to_arrow(),
            "cells": self.table.cells.tokens,
            "offsets": self.table.cells.offsets,
            "probabilities": self.table.probabilities,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, tokenizer: Tokenizer) -> "Dictionary":
        """Rebuild a dictionary from the result of `to_arrays`."""
        table = TranslationTable(Ragged.checked(arrays["cells"], arrays["offsets"]), arrays["probabilities"])
        return cls(
            Vocabulary.from_arrow(arrays["source"]), Vocabulary.from_arrow(arrays["target"]), table, tokenizer
        )
