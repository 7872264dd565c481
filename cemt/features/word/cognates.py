"""How much a word is spelled like a source word. Names and cognates need no dictionary."""

from array import array
from unicodedata import normalize

import numpy as np
import regex

from cemt.corpus import Vocabulary
from cemt.features.consensus import same_word
from cemt.features.context import Context, remembered
from cemt.features.registry import Columns, family
from cemt.ops.hashing import distinct
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

_ACCENT = regex.compile(r"\p{Mn}")


@remembered
def _trigrams_of(word: str) -> bytes:
    """Its distinct character trigrams, without accents, as an int64 each."""
    codes = list(map(ord, _ACCENT.sub("", normalize("NFD", word))))
    return bytes(
        array("q", {a << 42 | b << 21 | c for a, b, c in zip(codes, codes[1:], codes[2:], strict=False)})
    )


def _trigrams(vocabulary: Vocabulary) -> Ragged:
    rows = list(map(_trigrams_of, vocabulary))
    ids, _ = distinct(np.frombuffer(bytearray().join(rows), np.int64))
    return Ragged(ids, offsets_of(list(map(len, rows))) // 8)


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
