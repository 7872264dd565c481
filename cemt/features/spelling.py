"""How alike the words of a hypothesis and those of its source are spelled."""

from array import array
from unicodedata import normalize

import numpy as np
import regex

from cemt.corpus import Vocabulary
from cemt.features.consensus import same_word
from cemt.features.context import Context, cached_by_word, shared
from cemt.ops.hashing import distinct
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

_ACCENT = regex.compile(r"\p{Mn}")


@cached_by_word
def _trigrams_of(word: str) -> bytes:
    """Return a word's distinct character trigrams, without accents, as an int64 each."""
    codes = list(map(ord, _ACCENT.sub("", normalize("NFD", word))))
    return bytes(
        array("q", {a << 42 | b << 21 | c for a, b, c in zip(codes, codes[1:], codes[2:], strict=False)})
    )


def _trigrams(vocabulary: Vocabulary) -> Ragged:
    rows = list(map(_trigrams_of, vocabulary))
    ids, _ = distinct(np.frombuffer(bytearray().join(rows), np.int64))
    return Ragged(ids, offsets_of(list(map(len, rows))) // 8)


@kernel
def _similarity(
    types: Rows, sources: Rows, trigrams: Rows, marks: np.ndarray, best: np.ndarray, cells: np.ndarray
) -> None:
    """Compare each list's word types with its source words. Write each type's `best`, and `cells` if any.

    `marks` holds the last type that had each trigram, so it never needs clearing.
    """
    cell = 0
    for n in range(len(types[1]) - 1):
        for t in range(types[1][n], types[1][n + 1]):
            of_type = row_of(trigrams, types[0][t])
            for trigram in of_type:
                marks[trigram] = t
            for word in row_of(sources, n):
                of_source, common = row_of(trigrams, word), 0
                for trigram in of_source:
                    common += marks[trigram] == t
                if common:
                    similarity = 2 * common / (len(of_type) + len(of_source) + 1)
                    best[t] = max(best[t], similarity)
                    if len(cells):
                        cells[cell] = similarity
                cell += 1


def _compare(context: Context, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
    batch, types = context.batch, same_word(context)
    trigrams, words = _trigrams(batch.vocabulary), types.first.map_ids(batch.hypotheses.tokens)
    best, cells = np.zeros(len(types)), np.zeros(cell_count, np.float32)
    marks = np.full(len(trigrams.tokens), -1)
    _similarity(words.arrays, context.source.arrays, trigrams.arrays, marks, best, cells)
    return best, cells


def best_similarities(context: Context) -> np.ndarray:
    """Return for each word type its highest similarity to a source word.

    That is twice the character trigrams that two words share, over the trigrams of both plus one.
    """
    return _compare(context, 0)[0]


@shared
def all_similarities(context: Context) -> Ragged:
    """Return a row for each word type, with its similarity to each source word. Equal words get 1."""
    types, source = same_word(context).first, context.source
    source_words = source.take(types.rows)
    cells = _compare(context, len(source_words.tokens))[1]
    cells[source_words.tokens == source_words.spread(context.batch.hypotheses.tokens[types.tokens])] = 1
    return Ragged(cells, source_words.offsets)
