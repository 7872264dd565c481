"""Looking up a translation table for every pair of a word and a source word in many sentences.

A hash table waits for memory at each pair. So where there are many, each distinct word's row of the table is
spread once into an array with a cell for every source word, which stays in the cache for all its sentences.
"""

import numpy as np

from cemt.ops.launch import kernel
from cemt.ops.model1 import TranslationTable
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

_CELLS_PER_PAIR = 50  # Below one pair for so many cells of the table, the hash table is quicker.


@kernel
def _read_rows(
    cells: Rows,
    probabilities: np.ndarray,
    places: Rows,
    sentences: np.ndarray,
    sources: Rows,
    dense: np.ndarray,
    out: Rows,
) -> None:
    """Fill the row of `out` for each place where a word occurs. `dense` is 0 between words, and at -1."""
    for word in range(len(places[1]) - 1):
        if len(row_of(places, word)):
            known, values = row_of(cells, word), row_of((probabilities, cells[1]), word)
            for i in range(len(known)):
                dense[np.uint32(known[i] + 1)] = values[i]
            for place in row_of(places, word):
                source, row = row_of(sources, sentences[place]), row_of(out, place)
                for j in range(len(source)):
                    row[j] = dense[np.uint32(source[j] + 1)]
            for i in range(len(known)):
                dense[np.uint32(known[i] + 1)] = 0


def look_up_pairs(
    table: TranslationTable, words: Ragged, sources: Ragged, *, backward: bool = False
) -> Ragged:
    """Return a float32 row for each word, with P(word | source word) for each word of its sentence's source.

    An id of -1 is an unknown word. If `backward`, the table and the result hold P(source word | word).
    """
    offsets = offsets_of(words.spread(sources.lengths))
    if offsets[-1] * _CELLS_PER_PAIR < len(table.probabilities):
        pairs = words.tokens.repeat(np.diff(offsets)), sources.take(words.rows).tokens
        return Ragged(table.lookup(*pairs[:: -1 if backward else 1]).astype(np.float32), offsets)
    table = table.transposed if backward else table
    size = len(table.cells)
    places = Ragged.grouping(np.where(words.tokens < size, words.tokens, np.int32(-1)), size)
    dense = np.zeros(2 + max(table.cells.tokens.max(initial=0), sources.tokens.max(initial=0)), np.float32)
    out = Ragged(np.zeros(offsets[-1], np.float32), offsets)
    _read_rows(
        table.cells.arrays, table.probabilities, places.arrays, words.rows, sources.arrays, dense, out.arrays
    )
    return out
