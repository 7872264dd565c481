"""A back-off n-gram language model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.escapes import unescape
from cemt.corpus.sentences import Sentences, blocks_of
from cemt.corpus.text import Text, read_texts
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.endings import format_of
from cemt.errors import InputError
from cemt.files.arrays import Arrays
from cemt.files.atomic import atomic_open
from cemt.files.paths import File
from cemt.files.strings import bytes_of
from cemt.ops.backoff import Automaton, build_automaton
from cemt.ops.hashing import distinct
from cemt.ops.launch import prefetch_map
from cemt.ops.ngrams import Ngrams
from cemt.ops.prediction import predict
from cemt.ops.ragged import Ragged
from cemt.ops.strings import StringTable, find_strings, number_strings, row_spans
from cemt.resources.arpa import read_arpa
from cemt.resources.arpa_writer import write_arpa
from cemt.resources.kneser_ney import END, MARKERS, START, UNKNOWN, estimate, normalise_unknown
from cemt.resources.perplexity import Perplexity

MAX_ORDER = 10
_TOKENIZER_COMMENT = "# cemt: tokenize={} lowercase={}"  # our files' first line, which KenLM skips


@dataclass(frozen=True, eq=False)
class Predictions:
    """A language model's log10 probabilities for the words of some sentences."""

    words: np.ndarray  # each word's probability in its context
    ends: np.ndarray  # that of the end of each sentence
    unigrams: np.ndarray  # each word's probability with no context
    orders: np.ndarray  # the length of the n-gram that predicted each word; 0 if the word is unknown


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel:
    """An n-gram language model: log10 probabilities and back-off weights, as in an ARPA file."""

    vocabulary: Vocabulary
    ngrams: Ngrams
    logprobs: np.ndarray
    backoffs: np.ndarray
    tokenizer: Tokenizer

    @classmethod
    def train(
        cls,
        text: Sentences,
        order: int = 3,
        *,
        tokenize: str = "unicode",
        lowercase: bool = True,
        encoding: str = "utf-8",
    ) -> "LanguageModel":
        """Estimate a modified Kneser-Ney model from a file with one sentence a line, or a list of them."""
        tokenizer = Tokenizer(tokenize, lowercase)
        return cls.fit(read_texts([text], tokenizer, encoding)[0], tokenizer, order)

    @classmethod
    def fit(cls, text: Text, tokenizer: Tokenizer, order: int = 3) -> "LanguageModel":
        """Train as `train` does, on text that `tokenizer` has already split into words."""
        check_order(order)
        vocabulary = Vocabulary(MARKERS)
        words = normalise_unknown(text.vocabulary.to_arrow()).to_pylist()
        sentences = text.sentences.map_ids(_markers_as_unknown(vocabulary.add(words)))
        return cls(vocabulary, *estimate(sentences, len(vocabulary), order), tokenizer)

    @classmethod
    def read_arpa(
        cls,
        path: File,
        *,
        tokenize: str | None = None,
        lowercase: bool | None = None,
        encoding: str = "utf-8",
    ) -> "LanguageModel":
        """Load an ARPA file. `tokenize` and `lowercase` say how the text to be scored is split into words.

        By default it is split as the training text was. Another toolkit's file does not record that: then
        text is split at spaces, as in KenLM, and case is kept if the model has any capitals.
        """
        arpa = read_arpa(path, encoding)
        default = _tokenizer_of(arpa.first_line, arpa.vocabulary)
        tokenizer = Tokenizer(tokenize or default.mode, default.lowercase if lowercase is None else lowercase)
        return cls(arpa.vocabulary, arpa.ngrams, arpa.logprobs, arpa.backoffs, tokenizer)

    def write_arpa(self, path: File) -> None:
        """Save the model as an ARPA file. An ending such as `.gz` compresses it."""
        format_of(path, "text")
        with atomic_open(path) as out:
            self.dump_arpa(out)

    def dump_arpa(self, out: IO[bytes]) -> None:
        """Write the ARPA format to a binary stream, after a comment that records the tokenizer."""
        out.write(f"{_TOKENIZER_COMMENT.format(self.tokenizer.mode, self.tokenizer.lowercase)}\n".encode())
        write_arpa(out, self.vocabulary, self.ngrams, self.logprobs, self.backoffs)

    def probability(self, word: str, given: str = "") -> float:
        """Return P(`word` | the words `given`). `given` may start with `<s>`, and `word` may be `</s>`."""
        context = given.lstrip().removeprefix(MARKERS[START])
        context_ids, word_ids = (
            self._encode(pa.array([text], pa.string())).tokens for text in (context, word)
        )
        if len(word_ids) != 1:
            raise InputError(f"{word!r} is {len(word_ids)} words to this model. Give one, or use `score`.")
        last = [END] if word.strip() == MARKERS[END] else word_ids
        logprobs = self._predict(Ragged.of([[*context_ids, *last]]), from_start=context != given.lstrip())[0]
        return 10 ** float(logprobs[-1])

    def score(self, sentences: Sequence[str]) -> np.ndarray:
        """Return the log10 probability of each sentence, including that of its end."""
        if isinstance(sentences, str):
            raise InputError("Give a list of sentences, not one string. `score_file` takes a path.")
        return self.score_file(sentences)

    def score_file(self, text: Sentences, encoding: str = "utf-8") -> np.ndarray:
        """Return the log10 probability of each line of a file, as `score` does for a list."""
        return np.concatenate([np.empty(0), *(scores for scores, _ in self.score_blocks(text, encoding))])

    def score_blocks(
        self, text: Sentences, encoding: str = "utf-8"
    ) -> Iterator[tuple[np.ndarray, Perplexity]]:
        """Yield the sentences' log10 probabilities and their perplexity totals, a block at a time."""
        return prefetch_map(self._score, blocks_of(text, encoding, exact=False)[0])

    def perplexity(self, text: Sentences, encoding: str = "utf-8") -> Perplexity:
        """Return the perplexity of a file or a list of sentences, with and without the unknown words."""
        return sum((totals for _, totals in self.score_blocks(text, encoding)), Perplexity())

    def predict(self, text: Text) -> Predictions:
        """Return the probability of each word of a text that is already split into words."""
        sentences = text.sentences.map_ids(text.vocabulary.cached(self.ids))
        words, ends, orders = self._predict(sentences)
        orders[sentences.tokens == UNKNOWN] = 0
        return Predictions(words, ends, self.logprobs.take(sentences.tokens), orders)

    def phrase_logprobs(self, phrases: Ragged) -> np.ndarray:
        """Return the log10 probability of each row of the model's word ids, with no words around it."""
        return phrases.sum(self._predict(phrases, from_start=False)[0])

    def _encode(self, texts: pa.Array) -> Ragged:
        return self.tokenizer.cut(texts).numbered(self._ids)

    def _predict(self, sentences: Ragged, from_start: bool = True) -> tuple[np.ndarray, ...]:
        return predict(self.ngrams, self.logprobs, self.backoffs, sentences, START if from_start else -1, END)

    def _score(self, texts: pa.Array) -> tuple[np.ndarray, Perplexity]:
        sentences = self._encode(texts)
        logprobs, ends, _ = self._predict(sentences)
        scores = sentences.sum(logprobs) + ends
        unknown = logprobs[sentences.tokens == UNKNOWN]
        totals = float(scores.sum()), float(unknown.sum(dtype=np.float64))
        return scores, Perplexity(len(scores), len(logprobs), len(unknown), *totals)

    def ids(self, words: Iterable[str]) -> np.ndarray:
        """Return the model's id for each word, or `UNKNOWN`. The words must be folded by `tokenizer.fold`."""
        return self._ids(pa.array(list(words), pa.string()))

    def _ids(self, words: pa.Array) -> np.ndarray:
        forms, ids = self._folded_words
        return ids[find_strings(forms, row_spans(bytes_of(words)))]

    @cached_property
    def automaton(self) -> Automaton:
        """The model as a finite automaton, with which the decoder scores one word at a time."""
        return build_automaton(self.ngrams, self.logprobs, self.backoffs)

    @cached_property
    def _folded_words(self) -> tuple[StringTable, np.ndarray]:
        """A lookup table of the folded words, and their ids, with `UNKNOWN` last for a failed lookup.

        Another toolkit's model may keep case or escapes. A folded word then maps to its likeliest spelling.
        """
        likeliest = np.argsort(-self.logprobs[: len(self.vocabulary)], kind="stable")
        words = self.vocabulary.to_arrow().take(likeliest)
        unescaped = unescape(words)
        # Escaped words also stay under their escaped spelling, for text that was escaped twice.
        escaped = np.asarray(pc.not_equal(unescaped, words))
        folded = self.tokenizer.fold_all(pa.concat_arrays([unescaped, words.filter(escaped)]))
        numbers, forms = number_strings(row_spans(bytes_of(folded)))
        ids = np.append(likeliest, likeliest[escaped])[distinct(numbers)[1]]
        return forms, _markers_as_unknown(np.append(ids, UNKNOWN))

    def to_arrays(self) -> Arrays:
        """Return the model as named arrays, for saving."""
        return {
            "words": self.vocabulary.to_arrow(),
            "keys": self.ngrams.keys,
            "orders": self.ngrams.orders,
            "logprobs": self.logprobs,
            "backoffs": self.backoffs,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, tokenizer: Tokenizer) -> "LanguageModel":
        """Rebuild a model from the result of `to_arrays`."""
        ngrams = Ngrams(arrays["keys"], arrays["orders"])
        return cls(
            Vocabulary.from_arrow(arrays["words"]), ngrams, arrays["logprobs"], arrays["backoffs"], tokenizer
        )


def check_order(order: int) -> None:
    """Raise InputError unless a language model can have n-grams of this length."""
    if not 1 <= order <= MAX_ORDER:
        raise InputError(f"A language model's order must be 1 to {MAX_ORDER}, not {order}.")


def _tokenizer_of(first_line: str, vocabulary: Vocabulary) -> Tokenizer:
    """Return the tokenizer that an ARPA file's first line records, or else one that suits its words."""
    if match := re.fullmatch(_TOKENIZER_COMMENT.format("(unicode|none)", "(True|False)"), first_line):
        return Tokenizer(match[1], match[2] == "True")
    words = " ".join(vocabulary)
    return Tokenizer("none", words == words.lower())


def _markers_as_unknown(ids: np.ndarray) -> np.ndarray:
    """Replace `<s>` and `</s>` with `UNKNOWN`. Within a sentence they are markup, not boundaries."""
    return np.where(ids < len(MARKERS), UNKNOWN, ids).astype(np.int32)
