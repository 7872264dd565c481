"""Whole texts in memory, as word ids: what resources are trained on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import check_words
from cemt.corpus.lines import merged_in_step
from cemt.corpus.sentences import Sentences, open_all
from cemt.corpus.tokens import Cut, Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.ops.hashing import distinct
from cemt.ops.launch import prefetch_map, thread_map
from cemt.ops.ragged import Ragged
from cemt.ops.runs import runs_of_size

_WORDS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Text:
    """Sentences of one language."""

    vocabulary: Vocabulary
    sentences: Ragged

    @classmethod
    def join(cls, texts: Iterable["Text"]) -> "Text":
        """The sentences of several texts, in one vocabulary."""
        vocabulary = Vocabulary()
        parts = [text.sentences.map_ids(vocabulary.add(text.vocabulary)) for text in texts]
        return cls(vocabulary, Ragged.join(parts))

    def __len__(self) -> int:
        return len(self.sentences)

    def take(self, rows: np.ndarray) -> "Text":
        """Only these sentences, with a vocabulary of their words alone."""
        return Text(self.vocabulary, self.sentences.take(rows)).compact()

    def compact(self) -> "Text":
        """The same sentences with only their words in the vocabulary, which keeps no trace of others."""
        tokens = self.sentences.tokens
        words = list(self.vocabulary)
        ids, first = distinct(tokens)
        return Text(Vocabulary(words[i] for i in tokens[first].tolist()), Ragged(ids, self.sentences.offsets))

    def spelling_hashes(self) -> np.ndarray:
        """A hash of each sentence without its spaces, so that two ways of tokenising it compare equal.

        The hashes hold within one process.
        """
        words, hashes = self.vocabulary.to_arrow(), [np.empty(0, np.int64)]
        for rows in runs_of_size(self.sentences.lengths, _WORDS_AT_ONCE):
            block = self.sentences.take(np.arange(rows.start, rows.stop))
            joined = pc.binary_join(
                pa.LargeListArray.from_arrays(block.offsets, words.take(block.tokens)), ""
            )
            hashes.append(np.fromiter(map(hash, joined.to_pylist()), np.int64))
        return np.concatenate(hashes)


@dataclass(frozen=True, eq=False)
class Bitext:
    """Sentences and their translations."""

    source: Text
    target: Text

    def take(self, rows: np.ndarray) -> "Bitext":
        """Only these pairs."""
        return Bitext(self.source.take(rows), self.target.take(rows))

    def segmented(self, max_words: int) -> "Bitext":
        """Cut each pair into as many equal parts as bring both sides within `max_words`."""
        longer = np.maximum(self.source.sentences.lengths, self.target.sentences.lengths)
        parts = Ragged.numbering(np.maximum(-(-longer // max_words), 1))

        def cut(text: Text) -> Text:
            words = text.sentences
            steps = parts.positions * parts.spread(words.lengths) // parts.spread(parts.lengths)
            offsets = np.append(parts.spread(words.offsets[:-1]) + steps, len(words.tokens))
            return Text(text.vocabulary, Ragged(words.tokens, offsets))

        return Bitext(cut(self.source), cut(self.target))


def read_texts(files: Sequence[Sentences], tokenizer: Tokenizer, encoding: str = "utf-8") -> list[Text]:
    """Read equally long files of one sentence a line, or lists of sentences, as word ids."""
    opened = open_all(files, encoding)
    vocabularies = [Vocabulary() for _ in files]
    cuts = prefetch_map(lambda columns: thread_map(tokenizer.cut, columns), merged_in_step(opened))
    blocks = [list(map(Cut.encode, columns, vocabularies)) for columns in cuts]
    texts = [
        Text(vocabulary, Ragged.join([block[i] for block in blocks]))
        for i, vocabulary in enumerate(vocabularies)
    ]
    for text, file in zip(texts, opened, strict=True):
        check_words(text.sentences, file.name)
    return texts
