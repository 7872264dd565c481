"""Cutting text into words.

Arrow splits the text at spaces into chunks and finds the distinct ones. Python sees each of those once.
"""

from dataclasses import dataclass
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged, offsets_of

_MOSES_ESCAPES = {
    "&#124;": "|",
    "&lt;": "<",
    "&gt;": ">",
    "&apos;": "'",
    "&quot;": '"',
    "&#91;": "[",
    "&#93;": "]",
    "&amp;": "&",  # last, so that `&amp;lt;` stays `&lt;`
}
_PREPROCESSED = "|".join(["@@( |$)", "^▁", *_MOSES_ESCAPES])

_TAG = r"""</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
_PLACEHOLDER = r"\{\{\w+\}\}|\$?\{\w*\}|(?<!\d)%(?:\d+\$|\(\w+\))?\d*(?:\.\d+)?[sdif@](?![a-z])"
_SPACED_TAG = r"<[A-Za-z][^<>]* [^<>]*>"
_TAGS = regex.compile(_TAG)
_WHOLE_WORDS = regex.compile(rf"({_TAG}|{_PLACEHOLDER}|(?=\p{{Katakana}})\X)")
_WORD_BOUNDARY = regex.compile(r"(?V1w)\b")
_PLAIN_WORD = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}&&\p{L}]+", regex.V1)


def unescape(texts: pa.Array) -> pa.Array:
    for escape, character in _MOSES_ESCAPES.items():
        texts = pc.replace_substring(texts, escape, character)
    return texts


def restore(texts: pa.Array) -> pa.Array:
    """Undo preprocessing: merge BPE and SentencePiece pieces, then undo Moses' escapes."""
    if not pc.any(pc.match_substring_regex(texts, _PREPROCESSED)).as_py():
        return texts
    joined = pc.ascii_ltrim(pc.replace_substring(pc.replace_substring(texts, " ", ""), "▁", " "), " ")
    return unescape(
        pc.if_else(pc.starts_with(texts, "▁"), joined, pc.replace_substring_regex(texts, "@@( |$)", ""))
    )


def intern(rows: pa.ListArray) -> tuple[Ragged, list[str]]:
    """Rows of strings as ids, and the distinct strings that the ids stand for."""
    encoded = pc.dictionary_encode(rows.flatten())
    ids = encoded.indices.to_numpy(zero_copy_only=False, writable=True)
    return Ragged(ids, offsets_of(pc.list_value_length(rows))), encoded.dictionary.to_pylist()


def _unicode_words(chunk: str) -> list[str]:
    if _PLAIN_WORD.fullmatch(chunk):
        return [chunk]
    words = []
    for i, part in enumerate(_WHOLE_WORDS.split(chunk)):
        words += (
            [part] if i % 2 else [word for run in part.split() for word in _WORD_BOUNDARY.split(run) if word]
        )
    return words


def _bind_tags(texts: pa.Array) -> pa.Array:
    """Make the spaces in tags such as `<a href="…">` non-breaking, so that a tag stays in one chunk."""
    spaced = pc.match_substring_regex(texts, _SPACED_TAG)
    if not pc.any(spaced).as_py():
        return texts
    bound = [
        _TAGS.sub(lambda tag: tag[0].replace(" ", "\xa0"), text) for text in texts.filter(spaced).to_pylist()
    ]
    return pc.replace_with_mask(texts, spaced, pa.array(bound, pa.string()))


@dataclass(frozen=True)
class Tokenizer:
    """`unicode` cuts at Unicode word boundaries and keeps tags whole; `none` trusts the spaces."""

    mode: str = "unicode"
    lowercase: bool = True

    def __post_init__(self) -> None:
        if self.mode not in ("unicode", "none"):
            raise InputError(f"tokenize must be unicode or none, not {self.mode!r}.")

    def fold(self, word: str) -> str:
        """The form in which words are compared."""
        return normalize("NFC", word.lower() if self.lowercase else word)

    def cut(self, texts: pa.Array) -> "Cut":
        """Find the words of texts that have been through `restore`."""
        unicode = self.mode == "unicode"
        chunks, strings = intern(pc.split_pattern(_bind_tags(texts) if unicode else texts, " "))
        return Cut(self, chunks, strings, list(map(_unicode_words if unicode else str.split, strings)))

    def encode(self, texts: pa.Array, vocabulary: Vocabulary) -> Ragged:
        """The word ids of texts as a file has them. New words are added to the vocabulary."""
        return self.cut(restore(texts)).encode(vocabulary)


@dataclass(frozen=True, eq=False)
class Cut:
    """Texts cut into words.

    Whatever is asked of the words is worked out for each distinct chunk, then gathered.
    """

    tokenizer: Tokenizer
    chunks: Ragged  # each text's space-separated chunks
    strings: list[str]  # each distinct chunk
    parts: list[list[str]]  # the words of each distinct chunk

    @cached_property
    def _words(self) -> list[str]:
        return [word for words in self.parts for word in words]

    @cached_property
    def _by_chunk(self) -> Ragged:
        """For every chunk of every text, its words' places in `_words`."""
        return Ragged.numbering([len(words) for words in self.parts]).take(self.chunks.tokens)

    def _gather(self, values: np.ndarray) -> Ragged:
        return Ragged(values.take(self._by_chunk.tokens), self._by_chunk.offsets[self.chunks.offsets])

    def encode(self, vocabulary: Vocabulary) -> Ragged:
        return self._gather(vocabulary.add(map(self.tokenizer.fold, self._words)))

    def words(self) -> pa.Array:
        """Each word as it is written."""
        return pa.DictionaryArray.from_arrays(self._by_chunk.tokens, pa.array(self._words, pa.string()))

    def characters(self) -> Ragged:
        """How many characters each word has, spaces aside."""
        return self._gather(np.array([len("".join(word.split())) for word in self._words], np.int32))

    def spans(self) -> tuple[Ragged, Ragged]:
        """Where each word starts and ends in its text."""
        starts, ends = [], []
        for string, words in zip(self.strings, self.parts, strict=True):
            end = 0
            for word in words:
                starts.append(string.index(word, end))
                ends.append(end := starts[-1] + len(word))
        before = offsets_of(
            np.array([len(string) + 1 for string in self.strings], np.int64)[self.chunks.tokens]
        )
        chunk_starts = self._by_chunk.spread(
            before[:-1] - self.chunks.spread(before[self.chunks.offsets[:-1]])
        )
        first, last = (self._gather(np.array(values, np.int32)) for values in (starts, ends))
        return Ragged(first.tokens + chunk_starts, first.offsets), Ragged(
            last.tokens + chunk_starts, last.offsets
        )
