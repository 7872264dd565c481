"""Cutting text into words.

Kernels split the text at spaces into chunks and find the distinct ones. Python sees each of those once,
and only if it is not plainly one word.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from string import whitespace
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.corpus.escapes import edited, spans_as_written, unescape
from cemt.corpus.spans import Spans
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.files.strings import bytes_of, strings_of
from cemt.ops.caching import cached_attribute
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of
from cemt.ops.strings import join, number_strings, split

# Marks of direction, the zero-width space and the like. The joiners are not among them: they spell words.
INVISIBLE = "".join(
    map(
        chr,
        [0xAD, 0x61C, 0x200B, 0x200E, 0x200F, *range(0x202A, 0x202F), 0x2060, *range(0x2066, 0x206A), 0xFEFF],
    )
)
_WITHOUT_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))
_TAG = r"""</?[A-Za-z][\w:.-]*(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>"""
_PLACEHOLDER = r"\{\{\w+\}\}|\$?\{\w*\}|(?<!\d)%(?:\d+\$|\(\w+\))?\d*(?:\.\d+)?[sdif@](?![a-z])"
_UNBREAKABLE = str.maketrans(dict.fromkeys(whitespace, "\xa0"))
_TAGS = regex.compile(_TAG)
MARKUP = regex.compile(f"{_TAG}|{_PLACEHOLDER}")
_WHOLE_WORDS = regex.compile(rf"({_TAG}|{_PLACEHOLDER}|(?=\p{{Katakana}})\X)")
_WORD_BOUNDARY = regex.compile(r"(?V1w)\b")
_PLAIN_WORD = regex.compile(r"[\p{Latin}\p{Greek}\p{Cyrillic}&&\p{L}]+", regex.V1)
_STOPS = tuple(".,;:!?)")


def intern(rows: pa.ListArray) -> tuple[Ragged, list[str]]:
    """Rows of strings as ids, and the distinct strings that the ids stand for."""
    encoded = pc.dictionary_encode(rows.flatten())
    ids = encoded.indices.to_numpy(zero_copy_only=False, writable=True)
    return Ragged(ids, offsets_of(pc.list_value_length(rows))), encoded.dictionary.to_pylist()


def is_blank(texts: pa.Array) -> np.ndarray:
    """A mask of the texts that have nothing but spaces and invisible marks."""
    return ~np.asarray(pc.match_substring_regex(texts, rf"[^\s\v\pZ\x1c-\x1f\x85{INVISIBLE}]"))


def visible_size(text: str) -> int:
    """How many bytes of UTF-8 the text has, without its spaces and invisible marks."""
    return len((text if text.isalnum() else "".join(text.split()).translate(_WITHOUT_INVISIBLE)).encode())


def _unicode_words(chunk: str) -> list[str]:
    """Return the words of a chunk. Only a short one is cached: in Chinese, a chunk is a whole sentence."""
    return _split_cached(chunk) if len(chunk) <= 16 else _split(chunk)


def _split(chunk: str) -> list[str]:
    if _PLAIN_WORD.fullmatch(chunk):
        return [chunk]
    if chunk.endswith(_STOPS) and _PLAIN_WORD.fullmatch(chunk, 0, len(chunk) - 1):
        return [chunk[:-1], chunk[-1]]
    words = []
    for i, part in enumerate(_WHOLE_WORDS.split(chunk)):
        words += [part] if i % 2 else [word for run in part.split() for word in _WORD_BOUNDARY.split(run)]
    return [visible for word in words if (visible := word.strip(INVISIBLE))]


_split_cached = lru_cache(1 << 16)(_split)


def _bind_tags(texts: pa.Array) -> pa.Array:
    """Make the spaces in tags such as `<a href="…">` non-breaking, so that a tag stays in one chunk."""
    bound = [_TAGS.sub(lambda tag: tag[0].translate(_UNBREAKABLE), text) for text in texts.to_pylist()]
    return pa.array(bound, pa.string())


def _has_only_letters(chunks: pa.Array) -> pa.Array:
    """Whether each chunk has only the common letters of the Latin, Greek and Cyrillic alphabets."""
    is_plain = pc.ascii_is_alpha(chunks)
    others = pc.invert(pc.string_is_ascii(chunks))
    matches = pc.match_substring_regex(chunks.filter(others), "^[A-Za-zÀ-ÖØ-öø-ɏΆΈ-ΊΌΎ-ΡΣ-ώЀ-ҁ]+$")
    return pc.replace_with_mask(is_plain, others, matches)


# For each mode: which chunks are plainly one word, and how to cut the rest.
_RULES: dict[str, tuple[Callable[[pa.Array], pa.Array], Callable[[str], list[str]]]] = {
    "unicode": (_has_only_letters, _unicode_words),
    "none": (pc.ascii_is_printable, str.split),
}


@dataclass(frozen=True)
class Tokenizer:
    """Cuts text into words: `unicode` at Unicode word boundaries, keeping tags whole; `none` at spaces."""

    mode: str = "unicode"
    lowercase: bool = True

    def __post_init__(self) -> None:
        if self.mode not in ("unicode", "none"):
            raise InputError(f"tokenize must be unicode or none, not {self.mode!r}.")

    def fold(self, word: str) -> str:
        """The form in which a word is compared: NFC, without invisible marks, and perhaps in lower case."""
        if not word.isprintable():
            word = word.translate(_WITHOUT_INVISIBLE) or word
        return normalize("NFC", word.lower() if self.lowercase else word)

    def fold_all(self, words: pa.Array) -> pa.Array:
        """`fold` for an array of words."""
        others = pc.invert(pc.string_is_ascii(words))
        folded = pa.array(list(map(self.fold, words.filter(others).to_pylist())), pa.string())
        return pc.replace_with_mask(pc.ascii_lower(words) if self.lowercase else words, others, folded)

    def cut(self, texts: pa.Array, *, escapes: bool = True) -> "Cut":
        """Find the words. With `escapes`, texts are cut as if those were undone: `&lt;b&gt;` is one word."""
        plain = unescape(texts) if escapes else texts
        plain = edited(plain, {"<": _bind_tags}) if self.mode == "unicode" else plain
        data, rows = bytes_of(plain)
        chunks, offsets = split((data, rows), data == ord(" "))
        ids, table = number_strings(chunks)
        return Cut(self, Ragged(ids, offsets), strings_of(*join(table.strings)), texts, plain, escapes)

    def encode(self, texts: pa.Array, vocabulary: Vocabulary) -> Ragged:
        """The word ids of texts. New words are added to the vocabulary."""
        return self.cut(texts).encode(vocabulary)


@kernel
def _expand(texts: Rows, chunks: Rows, widths: np.ndarray, out: Rows) -> None:
    """Write each chunk of each text as its own row of values, plus the widths of the chunks before it."""
    out_index = 0
    for text in range(len(texts[1]) - 1):
        before = 0
        for chunk in row_of(texts, text):
            index, end = chunks[1][np.uint32(chunk)], chunks[1][np.uint32(chunk + 1)]
            while index < end:
                out[0][np.uint64(out_index)] = chunks[0][np.uint64(index)] + before
                out_index += 1
                index += 1
            before += widths[np.uint32(chunk)]
        out[1][text + 1] = out_index


@dataclass(frozen=True, eq=False)
class Cut:
    """Tokenised texts: what `Tokenizer.cut` returns.

    A chunk is a run of characters between spaces. Each property of the words is worked out once for each
    distinct chunk, then gathered.
    """

    tokenizer: Tokenizer
    chunks: Ragged  # each text's space-separated chunks
    distinct: pa.Array  # each distinct chunk
    written: pa.Array  # the texts as they were given
    plain: pa.Array  # the texts that the chunks are of: unescaped, and with no break in a tag
    escapes: bool  # whether they were undone

    @cached_attribute
    def _compound_chunks(self) -> tuple[np.ndarray, list[str], list[list[str]]]:
        """The few distinct chunks that are not plainly one word: their mask, strings and words."""
        is_plain, cut = _RULES[self.tokenizer.mode]
        is_compound = ~is_plain(self.distinct).to_numpy(zero_copy_only=False) | (
            np.diff(bytes_of(self.distinct)[1]) == 0
        )
        strings = self.distinct.filter(is_compound).to_pylist()
        return is_compound, strings, list(map(cut, strings))

    @cached_attribute
    def _word_indices(self) -> Ragged:
        """Each distinct chunk's indices into `_words`."""
        is_compound, _, parts = self._compound_chunks
        sizes = np.ones(len(is_compound), np.int64)
        sizes[is_compound] = list(map(len, parts))
        return Ragged.numbering(sizes)

    @cached_attribute
    def _words(self) -> pa.Array:
        """The words of the distinct chunks."""
        is_compound, _, parts = self._compound_chunks
        more = pa.array(list(chain.from_iterable(parts)), pa.string())
        origins = self._word_indices.rows.copy()
        origins[self._word_indices.spread(is_compound)] = np.arange(
            len(is_compound), len(is_compound) + len(more)
        )
        return pa.concat_arrays([self.distinct, more]).take(origins)

    @cached_attribute
    def _capacity(self) -> int:
        """An upper bound on the number of words in all texts."""
        sizes = self._word_indices.lengths
        chunks = self.chunks.tokens
        return len(chunks) if sizes.max(initial=0) <= 1 else int(sizes.take(chunks).sum())

    def _gather(self, values: np.ndarray, widths: np.ndarray | None = None) -> Ragged:
        """Each text's values, given those of `_words`."""
        out = np.empty(self._capacity, np.int32)
        offsets = np.zeros(len(self.chunks) + 1, np.int64)
        widths = np.zeros(len(self.distinct), np.int32) if widths is None else widths
        _expand(self.chunks.arrays, (values, self._word_indices.offsets), widths, (out, offsets))
        return Ragged(out[: offsets[-1]], offsets)

    def numbered(self, number: Callable[[pa.Array], np.ndarray]) -> Ragged:
        """The texts as the int32 ids that `number` gives to folded words."""
        return self._gather(number(self.tokenizer.fold_all(self._words)))

    def encode(self, vocabulary: Vocabulary) -> Ragged:
        """The texts as word ids. New words are added to the vocabulary."""
        return self.numbered(lambda words: vocabulary.add(words.to_pylist()))

    @cached_attribute
    def _spellings(self) -> tuple[Ragged, pa.Array]:
        """Each word's index into an array of the words as they are written, and that array."""
        indices = self._gather(self._word_indices.tokens)
        if self.plain is self.written:
            return indices, self._words
        starts, ends = self.spans()
        differs = np.asarray(pc.not_equal(self.plain, self.written))
        chosen = indices.spread(differs)
        rows = differs.cumsum()[indices.rows[chosen]] - 1
        written = Spans(rows, starts.tokens[chosen], ends.tokens[chosen]).read(self.written.filter(differs))
        written = written.dictionary_encode()
        indices.tokens[chosen] = len(self._words) + np.asarray(written.indices)
        return indices, pa.concat_arrays([self._words, written.dictionary])

    def words(self) -> pa.Array:
        """Each word as it is written."""
        indices, strings = self._spellings
        return pa.DictionaryArray.from_arrays(indices.tokens, strings)

    def layout(self) -> Ragged:
        """A zero for each word, for callers that need only how many words each text has."""
        return self._gather(np.zeros(len(self._words), np.int32))

    def sizes(self) -> Ragged:
        """The `visible_size` of each word as it is written."""
        indices, strings = self._spellings
        return indices.map_ids(np.array(list(map(visible_size, strings.to_pylist())), np.int32))

    def capitals(self) -> np.ndarray:
        """1 for each word that starts with a capital."""
        starts = pc.utf8_is_upper(pc.utf8_slice_codeunits(self._words, 0, 1))
        return self._gather(np.asarray(starts).astype(np.int32)).tokens.astype(np.int8)

    def spans(self) -> tuple[Ragged, Ragged]:
        """Where each word starts and ends in its text as written, in code points."""
        starts, ends = self.unescaped_spans()
        if self.plain is self.written or not self.escapes:
            return starts, ends
        return spans_as_written(self.written, starts, ends)

    def unescaped_spans(self) -> tuple[Ragged, Ragged]:
        """As `spans`, in the texts with their escapes undone."""
        is_compound, strings, parts = self._compound_chunks
        starts_in_chunk = []
        for string, words in zip(strings, parts, strict=True):
            end = 0
            for word in words:
                starts_in_chunk.append(start := string.index(word, end))
                end = start + len(word)
        starts = np.zeros(len(self._words), np.int32)
        starts[self._word_indices.spread(is_compound)] = starts_in_chunk
        ends = starts + pc.utf8_length(self._words).to_numpy()
        widths = pc.utf8_length(self.distinct).to_numpy() + 1
        return self._gather(starts, widths), self._gather(ends, widths)
