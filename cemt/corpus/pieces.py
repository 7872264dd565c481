"""Carrying a system's token scores and alignments onto words.

The system's pieces and our words spell the same bytes of UTF-8, spaces aside, so each follows its bytes.
Where the counts differ, as with an unknown-word piece, the pieces are stretched evenly over the words.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.lists import Lists
from cemt.corpus.subwords import from_alphabet, from_fallback, merge, restore
from cemt.corpus.tokens import INVISIBLE, Cut, Tokenizer, intern
from cemt.files.strings import bytes_of
from cemt.ops.hashing import pair
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, ranges, row_of

_SPECIAL = re.compile(  # the ends of a sentence or a turn, and the name of a language
    r"</?s>|<[be]os>|<pad>|<end_of_turn>|<[|\uff5c].+[|\uff5c]>|\[(CLS|SEP)]"
    r"|__\w+__|[a-z]{3}_[A-Z][a-z]{3}|[a-z]{2}_[A-Z]{2}"
)
_MARKS = re.compile(r"^##(?=\w)|▁|</w>$|(?<=[^ ▁])@@$")
_SPACES = [chr(code).encode() for code in range(0x3001) if chr(code).isspace()]
_SPACES += [mark.encode() for mark in INVISIBLE]
_WIDE_SPACE = re.compile(b"|".join(space for space in _SPACES if len(space) > 1))
_IS_TEXT = np.array([bytes([byte]) not in _SPACES for byte in range(256)])


def _spellings(pieces: list[str]) -> Iterator[list[bytes]]:
    """Yield the bytes that the pieces would spell under each convention: subword marks, byte-level, plain."""
    ordinary = ["" if _SPECIAL.fullmatch(piece) else piece for piece in pieces]
    unmarked = pa.array([_MARKS.sub("", piece) for piece in ordinary], pa.string())
    marked = list(map(from_fallback, restore(unmarked).to_pylist()))
    yield marked
    yield list(map(from_alphabet, ordinary))
    yield list(map(from_fallback, ordinary))
    yield list(map(from_fallback, merge(unmarked, "opennmt").to_pylist()))  # The text has the escapes too.
    yield [b"-" if piece == b"@-@" else piece for piece in marked]  # Moses' tokeniser marks a hyphen so.
    yield [piece.encode() for piece in pieces]


def piece_sizes(pieces: pa.ListArray, totals: np.ndarray) -> Ragged:
    """How many bytes each piece spells, under the convention that comes nearest to its sentence's total."""
    ids, strings = intern(pieces)
    best = np.zeros(len(ids.tokens), np.int32)
    best_errors = np.full(len(ids), np.inf)
    for spelling in _spellings(strings):
        data, offsets = bytes_of(pa.array(spelling, pa.binary()).take(ids.tokens).view(pa.string()))
        # A wide space may be split across pieces.
        narrow = _WIDE_SPACE.sub(lambda space: b" " * len(space[0]), data.tobytes())
        sizes = np.diff(offsets_of(_IS_TEXT[np.frombuffer(narrow, np.uint8)])[offsets])
        errors = np.abs(ids.sum(sizes) - totals)
        np.copyto(best, sizes, where=ids.spread(errors < best_errors))
        if not (best_errors := np.minimum(best_errors, errors)).any():
            break
    return Ragged(best, ids.offsets)


def _token_sizes(texts: pa.Array, words: Ragged) -> Ragged:
    """The sizes of the texts' space-separated tokens."""
    texts = pc.ascii_trim_whitespace(texts)
    sizes = piece_sizes(pc.ascii_split_whitespace(texts), words.sum(words.tokens))
    return sizes.filter(sizes.spread(np.asarray(pc.binary_length(texts)) > 0))


def _guess_piece_sizes(texts: pa.Array, words: Ragged, tokens: Ragged, counts: np.ndarray) -> Ragged:
    """A guess at the sizes of pieces that were merged into these tokens, given how many there were.

    Each token is a piece, and so is a stop at its end. The other pieces go to long tokens.
    """
    if (counts <= tokens.lengths).all():
        return tokens
    apart = pc.replace_substring_regex(texts, r"(\pL)([.,;:!?])( |$)", r"\1 \2\3")
    tokens = _token_sizes(pc.if_else(_token_sizes(apart, words).lengths <= counts, apart, texts), words)
    weights = tokens.tokens.astype(np.int64) ** 2 + 1
    before = offsets_of(weights)
    shares = (before[1:] - tokens.spread(before[tokens.offsets[:-1]])) / tokens.spread(tokens.sum(weights))
    extra = np.rint(shares * tokens.spread(np.maximum(counts - tokens.lengths, 0))).astype(np.int64)
    parts = Ragged.numbering(1 + extra - tokens.previous(extra, 0))
    ends = (parts.positions + 1) * parts.spread(tokens.tokens) // parts.spread(parts.lengths)
    return Ragged((ends - parts.previous(ends, 0)).astype(np.int32), parts.offsets[tokens.offsets])


class _WordValues(NamedTuple):
    """For each word, the statistics of the values of the pieces that spell it."""

    sums: np.ndarray  # of their values; a piece that spans words is shared by bytes
    minima: np.ndarray
    first: np.ndarray
    counts: np.ndarray
    first_pieces: np.ndarray  # the piece where it starts, or -1


@kernel
def _share_values(pieces: Rows, words: Rows, values: np.ndarray, out: _WordValues) -> None:
    """Walk each sentence's pieces and words together, by their sizes, and fill `out`.

    A piece that spells nothing, such as a lone space, goes with the next word.
    """
    for sentence in range(len(words[1]) - 1):
        piece_unit, word_unit = 0, 0  # Each side is measured in the other's total, so that both end together.
        for size in row_of(words, sentence):
            piece_unit += size
        for size in row_of(pieces, sentence):
            word_unit += size
        piece = pieces[1][sentence]
        start = low = 0  # where the piece and the word start
        for word in range(words[1][sentence], words[1][sentence + 1]):
            high = low + words[0][word] * word_unit
            while piece < pieces[1][sentence + 1] and start < high:
                end = start + pieces[0][piece] * piece_unit
                value = values[piece]
                if start <= low < end:
                    out.first_pieces[word] = piece
                if not out.counts[word]:
                    out.first[word] = out.minima[word] = value
                out.minima[word] = min(out.minima[word], value)
                out.counts[word] += 1
                out.sums[word] += value * (
                    (min(end, high) - max(start, low)) / (end - start) if end > start else 1
                )
                if end > high:
                    break
                piece += 1
                start = end
            low = high


def _word_values(pieces: Ragged, words: Ragged, values: np.ndarray) -> _WordValues:
    size = len(words.tokens)
    out = _WordValues(
        np.zeros(size), np.zeros(size), np.zeros(size), np.zeros(size, np.int32), np.full(size, -1)
    )
    _share_values(pieces.arrays, words.arrays, values, out)
    return out


def _first_pieces(pieces: Ragged, words: Ragged) -> np.ndarray:
    return _word_values(pieces, words, np.zeros(len(pieces.tokens))).first_pieces


def _tokenised(lists: Lists) -> pa.Array:
    return lists.texts if lists.tokenised is None else lists.tokenised


def _scored_piece_sizes(lists: Lists, words: Ragged) -> Ragged:
    if (counts := lists.logprob_counts) is None:
        return piece_sizes(lists.pieces, words.sum(words.tokens))
    tokens = _token_sizes(_tokenised(lists), words)
    if (short := counts < tokens.lengths).any():
        row = int(short.argmax())
        message = f"there are {counts[row]} token scores for {tokens.lengths[row]} tokens."
        raise lists.error(row, f"{message} Give the file as the system wrote it.")
    pieces = _guess_piece_sizes(_tokenised(lists), words, tokens, counts - 1)
    offsets = offsets_of(counts)
    sizes = np.zeros(offsets[-1], np.int32)
    sizes[ranges(offsets[:-1], pieces.lengths)] = pieces.tokens
    return Ragged(sizes, offsets)


def word_logprobs(lists: Lists, hypotheses: Cut) -> dict[str, np.ndarray]:
    """Carry the token scores onto words, as fields of a Batch. What no word takes goes to the end."""
    assert lists.logprobs is not None
    words = hypotheses.sizes()
    pieces = _scored_piece_sizes(lists, words)
    values = _word_values(pieces, words, lists.logprobs)
    return {
        "logprobs": values.sums,
        "least_logprobs": values.minima,
        "first_logprobs": values.first,
        "piece_counts": values.counts,
        "end_logprobs": np.minimum(pieces.sum(lists.logprobs) - words.sum(values.sums), 0).round(9),
    }


def scores_of_words(lists: Lists, hypotheses: Cut) -> np.ndarray:
    """Carry the user's numbers for space-separated tokens onto the words, as [words, names].

    A word takes the number of its token, or the mean by bytes where it is made of several.
    """
    assert lists.word_scores is not None
    if hypotheses.tokenizer.mode == "none" and lists.tokenised is None:
        return lists.word_scores.astype(np.float32)
    words = hypotheses.sizes()
    split = pa.array([text.split() for text in _tokenised(lists).to_pylist()], pa.list_(pa.string()))
    tokens = piece_sizes(split, words.sum(words.tokens))
    sizes = tokens.tokens.astype(np.float64)
    weights = np.maximum(_word_values(tokens, words, sizes).sums, 1e-9)
    means = [_word_values(tokens, words, sizes * column).sums / weights for column in lists.word_scores.T]
    return np.column_stack(means).astype(np.float32)


class Linker:
    """Carries links between the system's pieces onto words. Links are as `Lists.links`."""

    def __init__(self, lists: Lists, hypotheses: Cut, sources: Cut) -> None:
        assert lists.links is not None
        self.lists = lists
        words, source_words = hypotheses.sizes(), sources.sizes()
        if lists.linked == hypotheses.tokenizer.mode:
            self.target, self.source = words, source_words
        elif lists.linked:
            self.target, self.source = (
                Tokenizer(lists.linked).cut(side).sizes() for side in (lists.texts, lists.sources)
            )
        else:
            hypothesis, _, source_last, _, last, _ = lists.links.T
            tokenised = lists.sources if lists.tokenised_sources is None else lists.tokenised_sources
            self.target = self._pieces(_tokenised(lists), words, hypothesis, last)
            self.source = self._pieces(tokenised, source_words, self._sentence(hypothesis), source_last)
        self.first_pieces = _first_pieces(self.target, words)  # each word's piece
        self.positions = np.append(source_words.positions, -1)[_first_pieces(source_words, self.source)]

    def _sentence(self, hypothesis: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.lists.offsets, hypothesis, side="right") - 1

    def _pieces(self, texts: pa.Array, words: Ragged, rows: np.ndarray, linked: np.ndarray) -> Ragged:
        """The sizes of what the links count on one side, given the positions that they name."""
        tokens = _token_sizes(texts, words)
        if self.lists.linked_ends is None:
            return tokens
        counts = np.zeros(len(texts), np.int64)
        np.maximum.at(counts, rows, linked + (not self.lists.linked_ends))
        # A piece spells a byte at least, or the space before one.
        return _guess_piece_sizes(
            texts, words, tokens, np.minimum(counts, 2 * words.sum(words.tokens).astype(np.int64))
        )

    def alignment(self, links: np.ndarray) -> np.ndarray:
        """Each word's source position, or -1. A phrase's words are spread evenly over its source words."""
        starts, widths, linked = self._spans(links)
        step = linked.positions * linked.spread(widths) // linked.spread(linked.lengths)
        return self._onto_words(linked, self.positions[linked.spread(starts) + step]).astype(np.int32)

    def phrases(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each word's source span, as the pair of its first and last position or -1, and its rule flag."""
        starts, widths, linked = self._spans(links)
        spans = pair(self.positions[starts], self.positions[starts + widths - 1])
        rules = self._onto_words(linked, linked.spread(links[:, 5])) > 0
        return np.maximum(self._onto_words(linked, linked.spread(spans)), -1), rules.astype(np.int8)

    def _spans(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray, Ragged]:
        """For each link, its first source piece, their number, and its target pieces."""
        hypothesis, source_first, source_last, first, last, _ = links.T
        sentence = self._sentence(hypothesis)
        past = np.maximum(last - self.target.lengths[hypothesis], source_last - self.source.lengths[sentence])
        outside = past >= bool(self.lists.linked_ends)
        if outside.any():
            raise self.lists.error(
                hypothesis[outside.argmax()],
                "the alignment points past the end of a sentence. "
                "Give the source as the decoder read it, with the same spaces.",
            )
        widths = (last - first + 1) * (past < 0)  # A link to an end links no piece.
        linked = Ragged(ranges(self.target.offsets[hypothesis] + first, widths), offsets_of(widths))
        return self.source.offsets[sentence] + source_first, source_last - source_first + 1, linked

    def _onto_words(self, linked: Ragged, values: np.ndarray) -> np.ndarray:
        """For each word, the smallest value linked to the piece that it starts in, or -1."""
        unlinked = np.iinfo(np.int64).max
        smallest = np.full(len(self.target.tokens) + 1, unlinked)
        np.minimum.at(smallest, linked.tokens, values)
        return np.where(smallest == unlinked, -1, smallest)[self.first_pieces]
