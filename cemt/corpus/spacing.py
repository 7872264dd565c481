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
from cemt.ops.launch import thread_map
from cemt.ops.links import Links
from cemt.ops.ragged import Ragged, offsets_of, ranges


def _split_at_spaces(texts: pa.Array) -> pa.ListArray:
    """Split each text into tokens at any run of spaces and tabs."""
    rows = pc.split_pattern(pc.replace_substring(texts, "\t", " "), " ")
    filled = np.asarray(pc.binary_length(rows.values)) > 0
    return pa.ListArray.from_arrays(offsets_of(filled)[rows.offsets], rows.values.filter(filled))


def split_tokens(texts: pa.Array) -> tuple[Ragged, list[str]]:
    """Each text's tokens as ids, and the distinct tokens."""
    return intern(_split_at_spaces(texts))


def _token_sizes(texts: pa.Array, words: Ragged, subwords: str) -> Ragged:
    """How many bytes each token spells, given how many each word does."""
    tokens = _split_at_spaces(texts)
    totals = words.sum(words.tokens)
    sizes = piece_sizes(tokens, totals)
    # Rarely a token reads otherwise in its line than alone, as when a mark is also a letter.
    for row in np.flatnonzero(sizes.sum(sizes.tokens) != totals).tolist():
        starts = pa.array(accumulate(f"{token} " for token in tokens[row].as_py()), pa.string())
        ends = np.array(list(map(visible_size, merge(starts, subwords).to_pylist())))
        ends[-1:] = totals[row]
        sizes[row][:] = np.diff(np.minimum.accumulate(ends[::-1])[::-1], prepend=0)
    return sizes


def _overlaps(old: Ragged, new: Ragged, rows: np.ndarray, positions: np.ndarray) -> Ragged:
    """Map positions in one segmentation of the bytes to the positions that they overlap in another."""
    edges, ends = offsets_of(old.tokens), offsets_of(new.tokens)[1:]
    first, last = np.searchsorted(ends, edges[:-1], side="right"), np.searchsorted(ends, edges[1:])
    indices = old.offsets[rows] + positions
    widths = np.where(old.tokens > 0, last + 1 - first, 0)[indices]
    return Ragged(ranges(first[indices] - new.offsets[rows], widths), offsets_of(widths))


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

    def is_punctuation(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Whether each of these words has no letter or digit."""
        punctuation = np.array([not any(map(str.isalnum, word)) for word in self.text.vocabulary], bool)
        return punctuation[self.text.sentences.tokens[self.words.offsets[rows] + positions]]


@dataclass(frozen=True, eq=False)
class SpacedBitext:
    """Sentences and their translations, each side cut both into words and into space-separated tokens."""

    source: SpacedText
    target: SpacedText

    @classmethod
    def read(
        cls, source: Sentences, target: Sentences, tokenizer: Tokenizer, encoding: str
    ) -> "SpacedBitext":
        """Read two files, or lists, with equally many sentences."""

        def measure(texts: pa.Array, vocabulary: Vocabulary, subwords: str) -> tuple[Ragged, Ragged, Ragged]:
            cut = tokenizer.cut(merge(texts, subwords))
            words = cut.sizes()
            return cut.encode(vocabulary), words, _token_sizes(texts, words, subwords)

        files = open_all([source, target], encoding)
        vocabularies = [Vocabulary(), Vocabulary()]
        kinds = [file.subwords for file in files]
        blocks = [thread_map(measure, columns, vocabularies, kinds) for columns in in_step(files)]

        def side(n: int) -> SpacedText:
            ids, words, tokens = (Ragged.join([block[n][part] for block in blocks]) for part in range(3))
            check_words(ids, files[n].name)
            return SpacedText(files[n].name, Text(vocabularies[n], ids), words, tokens)

        return cls(side(0), side(1))

    @property
    def bitext(self) -> Bitext:
        """The same sentences as words alone."""
        return Bitext(self.source.text, self.target.text)

    def onto_tokens(self, links: Links) -> Links:
        """Turn links between words into links between all their tokens."""
        origins, source, target = _every_pair(
            _overlaps(self.source.words, self.source.tokens, links.rows, links.source),
            _overlaps(self.target.words, self.target.tokens, links.rows, links.target),
        )
        return Links.of(len(links), links.rows[origins], source, target)

    def onto_words(self, links: Links, probabilities: np.ndarray) -> tuple[Links, np.ndarray]:
        """Turn links between tokens into links between their words, with their probabilities.

        Where it can, a link joins punctuation only with punctuation: `car.` linked to `voiture.` says nothing
        of `car` and the full stop. Where several links join the same two words, the likeliest counts.
        """
        origins, source, target = _every_pair(
            _overlaps(self.source.tokens, self.source.words, links.rows, links.source),
            _overlaps(self.target.tokens, self.target.words, links.rows, links.target),
        )
        rows = links.rows[origins]
        same_kind = self.source.is_punctuation(rows, source) == self.target.is_punctuation(rows, target)
        keep = same_kind | (np.bincount(origins, same_kind)[origins] == 0)
        pairs = rows[keep], source[keep], target[keep]
        words = Links.of(len(links), *pairs)
        likeliest = np.zeros(len(words.source))
        np.maximum.at(likeliest, words.find(*pairs), probabilities[origins[keep]])
        return words, likeliest
