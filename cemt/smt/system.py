"""A translation system: training, tuning, translating, saving and loading."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cemt.corpus.escapes import unescape
from cemt.corpus.lists import MAX_HYPOTHESES, Hypothesis
from cemt.corpus.sentences import Sentences, blocks_of, read_all_lines
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files.arrays import map_arrays, prefixed, save_arrays, unprefixed, writable
from cemt.files.paths import File
from cemt.ops.launch import prefetch_map
from cemt.resources import Dictionary, LanguageModel
from cemt.resources.language_model import check_order
from cemt.saved import FolderKind, SavedFolder
from cemt.smt.building import Corpus, phrase_pairs, phrase_table, word_table
from cemt.smt.decoder import Search, decode
from cemt.smt.integrity import check_system
from cemt.smt.rules import NumberStyle, Rules
from cemt.smt.scores import (
    DEFAULT_WEIGHTS,
    SECOND_PASS_SCORES,
    SOURCE_CHANNEL_WEIGHTS,
    Weights,
    check_weights,
    second_pass_weights,
)
from cemt.smt.sources import Sources, blocks, check_lengths, target_ids
from cemt.smt.spelling import Spelling
from cemt.smt.table import PhraseTable
from cemt.smt.translations import Translations
from cemt.smt.tuning import LIST_SIZE, ScoredLists, tune

if TYPE_CHECKING:
    from cemt.estimator import Estimator

SYSTEM = FolderKind(
    "system",
    2,
    "the folder that `cemt smt train` wrote",
    editable=("weights", "confidence_weights", "search"),
)
MAX_PHRASE = 10
_BLOCK_CHARACTERS = 8_000  # of source text that is translated at a time
_BLOCK_OUTPUT = 600_000  # the most characters of a block's source text times its list size


@dataclass(frozen=True, eq=False, repr=False)
class System:
    """A statistical translation system. Make one with `train`, `of` or `load`.

    Methods take a text as the path of a file with one sentence a line, or as a list of sentences.
    `dataclasses.replace` gives the same system with other `weights`, or another `search`.

    With a `confidence` model from `cemt.load`, a method searches twice: the model scores the words of the
    first pass, and those probabilities steer the second, which has `confidence_weights` or else defaults.
    """

    table: PhraseTable
    lm: LanguageModel
    spelling: Spelling
    weights: Weights
    rules: Rules = field(default_factory=Rules)
    search: Search = field(default_factory=Search)
    confidence_weights: Weights | None = None

    def __post_init__(self) -> None:
        check_weights(self.weights)
        if self.confidence_weights is not None:
            check_weights(self.confidence_weights, SECOND_PASS_SCORES)

    def __repr__(self) -> str:
        return f"<System of {len(self.table.phrases):,} phrase pairs and a {self.lm.ngrams.order}-gram model>"

    @classmethod
    def train(
        cls,
        source: Sentences,
        target: Sentences,
        *,
        model: str = "phrases",
        order: int = 5,
        longest: int = 5,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
    ) -> "System":
        """Train a system on parallel text, with a language model of this `order`.

        The model `phrases` has phrases of up to `longest` words and log-linear weights, which `tuned` fits.
        The model `words` is the source-channel model P(F|E) P(E), with Model 1's dictionary.
        """
        if model not in ("phrases", "words") or not 1 <= longest <= MAX_PHRASE:
            raise InputError(f"The model must be phrases or words, and a phrase has 1 to {MAX_PHRASE} words.")
        tokenizer = Tokenizer(tokenize, lowercase)
        sources, targets = map(unescape, read_all_lines([source, target], encoding))
        corpus = Corpus.of(sources, targets, tokenizer)
        check_order(order)
        # Extraction needs the most memory, so it comes before the language model.
        pairs = phrase_pairs(corpus.bitext, longest) if model == "phrases" else None
        lm = LanguageModel.fit(corpus.bitext.target, tokenizer, order)
        ids = target_ids(corpus.bitext.target.vocabulary, lm)
        spelling = corpus.spelling(ids)
        if pairs is not None:
            table, weights = phrase_table(pairs, corpus.bitext, ids, lm), DEFAULT_WEIGHTS
        else:
            channel = Dictionary.fit(corpus.bitext.target, corpus.bitext.source, tokenizer)
            table, weights = word_table(channel, ids, lm), SOURCE_CHANNEL_WEIGHTS
        return cls(table, lm, spelling, dict(weights), Rules.fit(sources, targets))

    @classmethod
    def of(cls, channel: Dictionary, lm: LanguageModel) -> "System":
        """Make the source-channel system P(F|E) P(E) from a dictionary and a language model.

        The dictionary gives P(f | e), so its source language is that of the language model.
        """
        if channel.tokenizer != lm.tokenizer:
            raise InputError(
                "Give the dictionary and the language model the same `tokenize` and `lowercase`."
            )
        ids = target_ids(channel.source, lm)
        forms = np.full(ids.max(initial=len(lm.vocabulary)) + 1, "", object)
        forms[ids] = list(channel.source)
        return cls(
            word_table(channel, ids, lm),
            lm,
            Spelling.plain(pa.array(forms, pa.string())),
            dict(SOURCE_CHANNEL_WEIGHTS),
        )

    def tuned(
        self,
        source: Sentences,
        target: Sentences,
        *,
        confidence: "Estimator | None" = None,
        encoding: str = "utf-8",
    ) -> "System":
        """Return a copy of the system with the weights that give the best BLEU on this development set.

        With a `confidence` model these are the `confidence_weights`, and the first pass stays as it is.
        Without one, any earlier `confidence_weights` are dropped, as they suited the old first pass.
        """
        sources, targets = map(unescape, read_all_lines([source, target], encoding))
        tokenizer = self.lm.tokenizer
        vocabulary = Vocabulary()
        references = tokenizer.cut(targets).encode(vocabulary)
        if not len(references.tokens):
            raise InputError("The development set has no words. Give sentences with their translations.")
        prepared = list(self._prepared([sources], "the development set", LIST_SIZE, confidence))

        def translate(weights: Weights) -> Iterator[ScoredLists]:
            for block in prefetch_map(lambda block: self._decode(block, weights, LIST_SIZE), prepared):
                sentences = block.sources.first + block.derivations.lists.rows
                yield sentences, block.derivations.scores(), tokenizer.cut(block.texts).encode(vocabulary)

        weights = tune(self._last_pass_weights(confidence), translate, references)
        if confidence:
            return replace(self, confidence_weights=weights)
        return replace(self, weights=weights, confidence_weights=None)

    def translate(
        self, source: Sentences, *, confidence: "Estimator | None" = None, encoding: str = "utf-8"
    ) -> list[str]:
        """Return the best translation of each sentence."""
        blocks = self.stream(source, confidence=confidence, encoding=encoding)
        return [text for block in blocks for text in block.texts.to_pylist()]

    def nbest(
        self, source: Sentences, count: int, *, confidence: "Estimator | None" = None, encoding: str = "utf-8"
    ) -> list[list[Hypothesis]]:
        """Return up to `count` different translations of each sentence, as `Estimator.score` takes them."""
        blocks = self.stream(source, count, confidence=confidence, encoding=encoding)
        return [nbest for block in blocks for nbest in block.hypotheses()]

    def stream(
        self,
        source: Sentences,
        count: int = 1,
        *,
        confidence: "Estimator | None" = None,
        encoding: str = "utf-8",
    ) -> Iterator[Translations]:
        """Yield the N-best lists of a few sentences at a time, so that memory use stays constant."""
        if not 1 <= count <= MAX_HYPOTHESES:
            raise InputError(f"A list has 1 to {MAX_HYPOTHESES:,} hypotheses, not {count}.")
        weights = self._last_pass_weights(confidence)
        prepared = self._prepared(*blocks_of(source, encoding), count, confidence)
        return prefetch_map(lambda sources: self._decode(sources, weights, count), prepared)

    def _last_pass_weights(self, confidence: "Estimator | None") -> Weights:
        return (self.confidence_weights or second_pass_weights(self.weights)) if confidence else self.weights

    def _prepared(
        self, parts: Iterable[pa.Array], name: str, count: int, confidence: "Estimator | None"
    ) -> Iterator[Sources]:
        """Yield blocks of sentences with their options, for a last pass that writes lists of `count`."""
        scorer = None
        if confidence:
            from cemt.smt.confidence import WordConfidence  # Plain translation needs none of its imports.

            scorer = WordConfidence(confidence)
            count = max(count, scorer.list_size)

        def prepare(block: tuple[int, pa.Array]) -> Sources:
            first, texts = block
            check_lengths(cut := self.lm.tokenizer.cut(texts), name, first, self.search.max_words(count))
            sources = Sources.of(texts, cut, self.table, self.rules, self.lm, len(self.spelling.forms))
            sources = replace(sources, name=name, first=first)
            if scorer is None:
                return sources
            first_pass = self._decode(sources, self.weights, scorer.list_size)
            return scorer.scored_sources(first_pass, self.lm.tokenizer).with_omissions(
                self.table.function_words
            )

        return prefetch_map(prepare, blocks(parts, min(_BLOCK_CHARACTERS, _BLOCK_OUTPUT // count)))

    def _decode(self, sources: Sources, weights: Weights, count: int) -> Translations:
        offsets, options = sources.words.offsets, sources.options
        derivations = decode(offsets, options, self.lm, weights, self.search, count, sources.scores)
        first_verbatim = len(options.phrases.words.tokens) - len(sources.verbatim.forms)
        verbatim_rows = derivations.word_indices.tokens - first_verbatim
        written = self.spelling.write(derivations.words, verbatim_rows, sources.verbatim, self.lm.tokenizer)
        return Translations(sources, derivations, written, tuple(weights), self.lm.tokenizer.mode)

    def save(self, folder: File) -> None:
        """Save the system in a new folder, which appears only when complete."""
        parts = {
            "table": self.table.to_arrays(),
            "lm": self.lm.to_arrays(),
            "spelling": self.spelling.to_arrays(),
        }
        description = {
            "tokenizer": self.lm.tokenizer,
            "weights": _as_floats(self.weights),
            "confidence_weights": self.confidence_weights and _as_floats(self.confidence_weights),
            "search": self.search,
            "rules": self.rules,
        }
        with SYSTEM.saving(folder, description) as temporary:
            save_arrays(temporary / "tables.arrow", prefixed(parts))

    @classmethod
    def load(cls, folder: File) -> "System":
        """Load a saved system. The folder holds only data, and no code from it is run."""

        def read(saved: SavedFolder) -> "System":
            arrays = writable(map_arrays(saved.checked("tables.arrow")))
            description = saved.description
            styles = (NumberStyle(**description["rules"][side]) for side in ("source", "target"))
            system = cls(
                PhraseTable.from_arrays(unprefixed(arrays, "table")),
                LanguageModel.from_arrays(unprefixed(arrays, "lm"), Tokenizer(**description["tokenizer"])),
                Spelling(**unprefixed(arrays, "spelling")),
                description["weights"],
                Rules(dict(description["rules"]["dates"]), *styles),
                Search(**description["search"]),
                description.get("confidence_weights"),  # Format 1 has none.
            )
            check_system(system.table, system.lm, system.spelling, MAX_PHRASE)
            return system

        return SYSTEM.load(folder, read)


def _as_floats(weights: Weights) -> Weights:
    return {name: float(weight) for name, weight in weights.items()}
