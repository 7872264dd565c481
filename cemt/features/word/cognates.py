"""How much a word is spelled like a source word. Names and cognates need no dictionary."""

import numpy as np
import pyarrow.compute as pc

from cemt.corpus import Vocabulary
from cemt.features.consensus import same_word
from cemt.features.context import Context
from cemt.features.registry import Columns, family
from cemt.ops.hashing import distinct, pair
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of


def _trigrams(vocabulary: Vocabulary) -> Ragged:
    """Each word's distinct character trigrams, without accents."""
    bare = pc.replace_substring_regex(pc.utf8_normalize(vocabulary.to_arrow(), "NFD"), r"\p{Mn}", "")
    codes = np.frombuffer("".join(bare.to_pylist()).encode("utf-32-le"), "<u4").astype(np.int64)
    words = Ragged(
        codes << 42 | np.roll(codes, 1) << 21 | np.roll(codes, 2), offsets_of(pc.utf8_length(bare))
    )
    words = words.filter(words.positions >= 2)
    ids, once = distinct(words.tokens)[0], np.zeros(len(words.tokens), bool)
    once[distinct(pair(words.rows, ids))[1]] = True
    return Ragged(ids, words.offsets).filter(once)


@kernel
def _likeness(types: Rows, sources: Rows, trigrams: Rows, marks: np.ndarray, out: np.ndarray) -> None:
    """`marks` holds the last type that had each trigram, so it never needs clearing."""
    for n in range(len(types[1]) - 1):
        for t in range(types[1][n], types[1][n + 1]):
            own = row_of(trigrams, types[0][t])
            for trigram in own:
                marks[trigram] = t
            for word in row_of(sources, n):
                other, shared = row_of(trigrams, word), 0
                for trigram in other:
                    shared += marks[trigram] == t
                if shared:
                    out[t] = max(out[t], 2 * shared / (len(own) + len(other) + 1))


@family(
    "word",
    "source_target",
    {"cognate": "twice the character trigrams shared with the likest source word, over both words' plus one"},
)
def cognates(context: Context) -> Columns:
    batch, types = context.batch, same_word(context)
    trigrams, out = _trigrams(batch.vocabulary), np.zeros(len(types))
    words = types.first.renamed(batch.hypotheses.tokens)
    _likeness(words.arrays, context.source.arrays, trigrams.arrays, np.full(len(trigrams.tokens), -1), out)
    return {"cognate": types.each(out)}
