"""Cutting text into words.

Kernels split the text at spaces into chunks and find the distinct ones. Python sees each of those once,
and only if it is not plainly one word.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from string import whitespace
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.corpus.subwords import MERGES
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files import bytes_of, strings_of
from cemt.ops.launch import kernel, lazy
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of
from cemt.ops.strings import holding, join, number_strings, split

_MOSES_ESCAPES = {
    "&#124;": "|",
    "&lt;": "<",
    "&gt;": ">",
    "&apos;": "'",
    "&quot;": '"',
    "&#91;": "[",
    "&#93;": "]",
    "&#64;": "@",  # These four keep text from being read as subword pieces.
    "&#9601;": "▁",
    "&#65517;": "￭",
    "&#288;": "Ġ",
    "&amp;": "&",  # last, so that `&amp;lt;` stays `&lt;`
}
_ESCAPED = {
    "&": "&amp;",
    "|": "&#124;",
    "@@": "@&#64;",
    "▁": "&#9601;",
    "￭": "&#65517;",
    "Ġ": "&#288;",
}

_TAG = r"""</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
_PLACEHOLDER = r"\{\{\w+\}\}|\$?\{\w*\}|(?<!\d)%(?:\d+\$|\(\w+\))?\d*(?:\.\d+)?[sdif@](?![a-z])"
_UNBREAKABLE = str.maketrans(dict.fromkeys(whitespace, "\xa0"))
_TAGS = regex.compile(_TAG)
MARKUP = regex.compile(f"{_TAG}|{_PLACEHOLDER}")
_WHOLE_WORDS = regex.compile(rf"({_TAG}|{_PLACEHOLDER}|(?=\p{{Katakana}})\X)")
_WORD_BOUNDARY = regex.compile(r"(?V1w)\b")
_PLAIN_WORD = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}&&\p{L}]+", regex.V1)
_STOPS = tuple(".,;:!?)")


Edits = Mapping[str, Callable[[pa.Array], pa.Array]]


def _edited(texts: pa.Array, edits: Edits) -> pa.Array:
    """Apply slow edits in turn, each to those texts alone that may hold its mark."""
    data = bytes_of(texts)[0].tobytes()
    for mark, edit in edits.items():
        if (needle := mark.encode())[0] in data and (chosen := holding(bytes_of(texts), needle)).any():
            texts = pc.replace_with_mask(texts, chosen, edit(texts.filter(chosen)))
            data = bytes_of(texts)[0].tobytes()
    return texts


def replaced(texts: pa.Array, replacements: Mapping[str, str]) -> pa.Array:
    """It is quick where there is little to replace."""
    return _edited(
        texts,
        {
            old: partial(pc.replace_substring, pattern=old, replacement=new)
            for old, new in replacements.items()
        },
    )


_UNESCAPE: Edits = {"&": partial(replaced, replacements=_MOSES_ESCAPES)}


def unescape(texts: pa.Array) -> pa.Array:
    return _edited(texts, _UNESCAPE)


def escape(texts: pa.Array) -> pa.Array:
    """Texts that `restore` gives back as they are, and that hold no `|`."""
    return replaced(texts, _ESCAPED)


def restore(texts: pa.Array) -> pa.Array:
    """Undo preprocessing: merge subword pieces, then undo Moses' escapes."""
    return _edited(texts, {**MERGES, **_UNESCAPE})


def intern(rows: pa.ListArray) -> tuple[Ragged, list[str]]:
    """Rows of strings as ids, and the distinct strings that the ids stand for."""
    encoded = pc.dictionary_encode(rows.flatten())
    ids = encoded.indices.to_numpy(zero_copy_only=False, writable=True)
    return Ragged(ids, offsets_of(pc.list_value_length(rows))), encoded.dictionary.to_pylist()


def _unicode_words(chunk: str) -> list[str]:
    if _PLAIN_WORD.fullmatch(chunk):
        return [chunk]
    if chunk.endswith(_STOPS) and _PLAIN_WORD.fullmatch(chunk, 0, len(chunk) - 1):
        return [chunk[:-1], chunk[-1]]
    words = []
    for i, part in enumerate(_WHOLE_WORDS.split(chunk)):
        words += (
            [part] if i % 2 else [word for run in part.split() for word in _WORD_BOUNDARY.split(run) if word]
        )
    return words


def _bind_tags(texts: pa.Array) -> pa.Array:
    """Make the spaces in tags such as `<a href="…">` non-breaking, so that a tag stays in one chunk."""
    bound = [_TAGS.sub(lambda tag: tag[0].translate(_UNBREAKABLE), text) for text in texts.to_pylist()]
    return pa.array(bound, pa.string())


# For each mode: which chunks are plainly one word, and how to cut the rest.
_RULES: dict[str, tuple[Callable[[pa.Array], pa.Array], Callable[[str], list[str]]]] = {
    "unicode": (pc.ascii_is_alpha, _unicode_words),
    "none": (pc.ascii_is_printable, str.split),
}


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

    def fold_all(self, words: pa.Array) -> pa.Array:
        others = pc.invert(pc.string_is_ascii(words))
        folded = pa.array(list(map(self.fold, words.filter(others).to_pylist())), pa.string())
        return pc.replace_with_mask(pc.ascii_lower(words) if self.lowercase else words, others, folded)

    def cut(self, texts: pa.Array) -> "Cut":
        """Find the words of texts that have been through `restore`."""
        data, rows = bytes_of(_edited(texts, {"<": _bind_tags}) if self.mode == "unicode" else texts)
        chunks, offsets = split((data, rows), data == ord(" "))
        ids, table = number_strings(chunks)
        return Cut(self, Ragged(ids, offsets), strings_of(*join(table.strings)))

    def encode(self, texts: pa.Array, vocabulary: Vocabulary) -> Ragged:
        """The word ids of texts as a file has them. New words are added to the vocabulary."""
        return self.cut(restore(texts)).encode(vocabulary)


@kernel
def _expand(texts: Rows, chunks: Rows, widths: np.ndarray, out: Rows) -> None:
    """Write each chunk of each text as its own row of values, plus the widths of the chunks before it."""
    at = 0
    for text in range(len(texts[1]) - 1):
        before = 0
        for chunk in row_of(texts, text):
            place, end = chunks[1][np.uint32(chunk)], chunks[1][np.uint32(chunk + 1)]
            while place < end:
                out[0][np.uint64(at)] = chunks[0][np.uint64(place)] + before
                at, place = at + 1, place + 1
            before += widths[np.uint32(chunk)]
        out[1][text + 1] = at


@dataclass(frozen=True, eq=False)
class Cut:
    """Texts cut into words.

    Whatever is asked of the words is worked out for each distinct chunk, then gathered.
    """

    tokenizer: Tokenizer
    chunks: Ragged  # each text's space-separated chunks
    distinct: pa.Array  # each distinct chunk

    @lazy
    def _odd(self) -> tuple[np.ndarray, list[str], list[list[str]]]:
        """The few distinct chunks that are not plainly one word: their mask, strings and words."""
        is_plain, cut = _RULES[self.tokenizer.mode]
        odd = ~is_plain(self.distinct).to_numpy(zero_copy_only=False) | (
            np.diff(bytes_of(self.distinct)[1]) == 0
        )
        strings = self.distinct.filter(odd).to_pylist()
        return odd, strings, list(map(cut, strings))

    @lazy
    def _places(self) -> Ragged:
        """Each distinct chunk's places among `_words`."""
        odd, _, parts = self._odd
        sizes = np.ones(len(odd), np.int64)
        sizes[odd] = list(map(len, parts))
        return Ragged.numbering(sizes)

    @lazy
    def _words(self) -> pa.Array:
        """The words of the distinct chunks."""
        odd, _, parts = self._odd
        more, origins = pa.array(list(chain.from_iterable(parts)), pa.string()), self._places.rows.copy()
        origins[self._places.spread(odd)] = np.arange(len(odd), len(odd) + len(more))
        return pa.concat_arrays([self.distinct, more]).take(origins)

    @lazy
    def _room(self) -> int:
        """Enough for the words of all texts."""
        sizes, chunks = self._places.lengths, self.chunks.tokens
        return len(chunks) if sizes.max(initial=0) <= 1 else int(sizes.take(chunks).sum())

    def _gather(self, values: np.ndarray, widths: np.ndarray | None = None) -> Ragged:
        """Each text's values, given those of `_words`."""
        out, offsets = np.empty(self._room, np.int32), np.zeros(len(self.chunks) + 1, np.int64)
        widths = np.zeros(len(self.distinct), np.int32) if widths is None else widths
        _expand(self.chunks.arrays, (values, self._places.offsets), widths, (out, offsets))
        return Ragged(out[: offsets[-1]], offsets)

    def numbered(self, number: Callable[[pa.Array], np.ndarray]) -> Ragged:
        """The texts as the int32 ids that `number` gives to folded words."""
        return self._gather(number(self.tokenizer.fold_all(self._words)))

    def encode(self, vocabulary: Vocabulary) -> Ragged:
        return self.numbered(lambda words: vocabulary.add(words.to_pylist()))

    def words(self) -> pa.Array:
        """Each word as it is written."""
        return pa.DictionaryArray.from_arrays(self._gather(self._places.tokens).tokens, self._words)

    def layout(self) -> Ragged:
        """A zero for each word, for those who need only its place."""
        return self._gather(np.zeros(len(self._words), np.int32))

    def sizes(self) -> Ragged:
        """How many bytes of UTF-8 each word has, spaces aside."""
        return self._gather(
            np.array([len("".join(word.split()).encode()) for word in self._words.to_pylist()], np.int32)
        )

    def capitals(self) -> np.ndarray:
        """1 for each word that starts with a capital."""
        starts = pc.utf8_is_upper(pc.utf8_slice_codeunits(self._words, 0, 1))
        return self._gather(np.asarray(starts).astype(np.int32)).tokens.astype(np.int8)

    def spans(self) -> tuple[Ragged, Ragged]:
        """Where each word starts and ends in its text."""
        (odd, strings, parts), inner = self._odd, []
        for string, words in zip(strings, parts, strict=True):
            end = 0
            for word in words:
                inner.append(start := string.index(word, end))
                end = start + len(word)
        starts = np.zeros(len(self._words), np.int32)
        starts[self._places.spread(odd)] = inner
        ends, widths = (
            starts + pc.utf8_length(self._words).to_numpy(),
            pc.utf8_length(self.distinct).to_numpy() + 1,
        )
        return self._gather(starts, widths), self._gather(ends, widths)
