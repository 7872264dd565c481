"""Carrying links between cemt's words and a file's space-separated tokens, which other aligners count.

Tokens and words spell the same bytes, once spaces and subword marks are set aside.
So a token may hold several words, a word may span several tokens, and each follows its bytes.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import check_words
from cemt.corpus.lines import in_step
from cemt.corpus.pieces import piece_sizes
from cemt.corpus.sentences import Sentences, open_all
from cemt.corpus.subwords import merge
from cemt.corpus.text import Bitext, Text
from cemt.corpus.tokens import Tokenizer, intern, visible_size
from cemt.corpus.vocabulary import Vocabulary
from cemt.ops.launch import in_threads
from cemt.ops.links import Links
from cemt.ops.ragged import Ragged, offsets_of, ranges


def _spaced(texts: pa.Array) -> pa.ListArray:
    """Any run of spaces and tabs parts two tokens."""
    rows = pc.split_pattern(pc.replace_substring(texts, "\t", " "), " ")
    filled = np.asarray(pc.binary_length(rows.values)) > 0
    return pa.ListArray.from_arrays(offsets_of(filled)[rows.offsets], rows.values.filter(filled))


def split_tokens(texts: pa.Array) -> tuple[Ragged, list[str]]:
    """Each text's tokens as ids, and the distinct tokens."""
    return intern(_spaced(texts))


def _token_sizes(texts: pa.Array, words: Ragged, subwords: str) -> Ragged:
    """How many bytes each token spells, given how many each word does."""
    tokens, totals = _spaced(texts), words.sum(words.tokens)
    sizes = piece_sizes(tokens, totals)
    # Rarely a token reads otherwise in its line than alone, as when a mark is also a letter.
    for row in np.flatnonzero(sizes.sum(sizes.tokens) != totals).tolist():
        starts = pa.array(accumulate(f"{token} " for token in tokens[row].as_py()), pa.string())
        ends = np.array(list(map(visible_size, merge(starts, subwords).to_pylist())))
        ends[-1:] = totals[row]
        sizes[row][:] = np.diff(np.minimum.accumulate(ends[::-1])[::-1], prepend=0)
    return sizes


def _overlaps(old: Ragged, new: Ragged, rows: np.ndarray, positions: np.ndarray) -> Ragged:
    """For positions in one cut of the bytes, the positions in another cut that they overlap."""
    edges, ends = offsets_of(old.tokens), offsets_of(new.tokens)[1:]
    first, last = np.searchsorted(ends, edges[:-1], side="right"), np.searchsorted(ends, edges[1:])
    places = old.offsets[rows] + positions
    widths = np.where(old.tokens > 0, last + 1 - first, 0)[places]
    return Ragged(ranges(first[places] - new.offsets[rows], widths), offsets_of(widths))


def _every_pair(source: Ragged, target: Ragged) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's source positions with each of its target positions: the row, and the two positions."""
    targets = target.take(source.rows)
    return targets.spread(source.rows), targets.spread(source.tokens), targets.tokens


@dataclass(frozen=True, eq=False)
class SpacedText:
    """A text, with the number of bytes in each of its words and in each of its tokens."""

    name: str
    text: Text
    words: Ragged
    tokens: Ragged

    def is_mark(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Whether each of these words has no letter or digit."""
        marks = np.array([not any(map(str.isalnum, word)) for word in self.text.vocabulary], bool)
        return marks[self.text.sentences.tokens[self.words.offsets[rows] + positions]]


@dataclass(frozen=True, eq=False)
class SpacedBitext:
    source: SpacedText
    target: SpacedText

    @classmethod
    def read(
        cls, source: Sentences, target: Sentences, tokenizer: Tokenizer, encoding: str
    ) -> "SpacedBitext":
        def measure(texts: pa.Array, vocabulary: Vocabulary, subwords: str) -> tuple[Ragged, Ragged, Ragged]:
            cut = tokenizer.cut(merge(texts, subwords))
            words = cut.sizes()
            return cut.encode(vocabulary), words, _token_sizes(texts, words, subwords)

        files, vocabularies = open_all([source, target], encoding), [Vocabulary(), Vocabulary()]
        kinds = [file.subwords for file in files]
        blocks = [in_threads(measure, columns, vocabularies, kinds) for columns in in_step(files)]

        def side(n: int) -> SpacedText:
            ids, words, tokens = (Ragged.join([block[n][part] for block in blocks]) for part in range(3))
            check_words(ids, files[n].name)
            return SpacedText(files[n].name, Text(vocabularies[n], ids), words, tokens)

        return cls(side(0), side(1))

    @property
    def bitext(self) -> Bitext:
        return Bitext(self.source.text, self.target.text)

    def onto_tokens(self, links: Links) -> Links:
        """A link between two words joins all their tokens."""
        origins, source, target = _every_pair(
            _overlaps(self.source.words, self.source.tokens, links.rows, links.source),
            _overlaps(self.target.words, self.target.tokens, links.rows, links.target),
        )
        return Links.of(len(links), links.rows[origins], source, target)

    def onto_words(self, links: Links, probabilities: np.ndarray) -> tuple[Links, np.ndarray]:
        """A link between two tokens joins their words, and if it can, only marks with marks.

        So `car.` linked to `voiture.` says nothing of `car` and the full stop.
        Where several links join the same two words, the likeliest counts.
        """
        origins, source, target = _every_pair(
            _overlaps(self.source.tokens, self.source.words, links.rows, links.source),
            _overlaps(self.target.tokens, self.target.words, links.rows, links.target),
        )
        rows = links.rows[origins]
        alike = self.source.is_mark(rows, source) == self.target.is_mark(rows, target)
        kept = alike | (np.bincount(origins, alike)[origins] == 0)
        found = rows[kept], source[kept], target[kept]
        words = Links.of(len(links), *found)
        likeliest = np.zeros(len(words.source))
        np.maximum.at(likeliest, words.find(*found), probabilities[origins[kept]])
        return words, likeliest
