"""How alike the words of a hypothesis and those of its source are spelled."""

from array import array
from unicodedata import normalize

import numpy as np
import regex

from cemt.corpus import Vocabulary
from cemt.features.consensus import same_word
from cemt.features.context import Context, cached_by_word, shared
from cemt.ops.hashing import distinct
from cemt.ops.launch import inline, kernel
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


@inline
def _index_source(
    source: np.ndarray, trigrams: Rows, first: int, latest: np.ndarray, links: np.ndarray
) -> int:
    """Chain the occurrences of each trigram in a source, numbered from `first`. Return the next number.

    `latest` has each trigram's last occurrence, and `links` each one's source position and the one before it.
    """
    count = 0
    for position in range(len(source)):
        for trigram in row_of(trigrams, source[position]):
            links[count, 0], links[count, 1] = position, latest[trigram]
            latest[trigram] = first + count
            count += 1
    return first + count


@kernel
def _similarity(
    types: Rows,
    sources: Rows,
    trigrams: Rows,
    scratch: tuple[np.ndarray, ...],
    best: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Compare each list's word types with its source words. Write each type's `best`, and `cells` if any.

    Only source words that share a trigram are visited. `common` counts those, and is 0 between types.
    """
    latest, links, common, visited = scratch
    cell = stop = 0
    for n in range(len(types[1]) - 1):
        source, first = row_of(sources, n), stop
        stop = _index_source(source, trigrams, first, latest, links)
        for t in range(types[1][n], types[1][n + 1]):
            of_type, count = row_of(trigrams, types[0][t]), 0
            for trigram in of_type:
                occurrence = latest[trigram]
                while occurrence >= first:
                    position = visited[count] = links[occurrence - first, 0]
                    count += common[position] == 0
                    common[position] += 1
                    occurrence = links[occurrence - first, 1]
            for position in visited[:count]:
                size = len(of_type) + len(row_of(trigrams, source[position]))
                similarity, common[position] = 2 * common[position] / (size + 1), 0
                best[t] = max(best[t], similarity)
                if len(cells):
                    cells[cell + position] = similarity
            cell += len(source)


def _compare(context: Context, cell_count: int) -> tuple[np.ndarray, np.ndarray]:
    batch, types, source = context.batch, same_word(context), context.source
    trigrams, words = batch.vocabulary.cached(_trigrams), types.first.map_ids(batch.hypotheses.tokens)
    best, cells = np.zeros(len(types)), np.zeros(cell_count, np.float32)
    links = np.empty((int(source.sum(source.gather(trigrams.lengths)).max()), 2), np.int64)
    scratch = np.full(len(trigrams.tokens), -1), links, *np.zeros((2, source.lengths.max() + 1), np.int64)
    _similarity(words.arrays, source.arrays, trigrams.arrays, scratch, best, cells)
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
