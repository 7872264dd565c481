"""Putting the vowels back into text, as a translation in which no word moves.

A word without its vowels may be any known word with those consonants, and the language model chooses.
For consonants that no known word has, the same search runs over letters, with a model of known spellings.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import regex

from cemt.corpus.sentences import Sentences, blocks_of, read_all_lines
from cemt.corpus.text import Text
from cemt.corpus.tokens import Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged, offsets_of
from cemt.resources import LanguageModel
from cemt.resources.kneser_ney import UNKNOWN
from cemt.smt.decoder import Search, decode, estimates
from cemt.smt.options import Options, Phrases
from cemt.smt.sources import blocks, check_lengths, target_ids
from cemt.smt.spelling import Spelling
from cemt.smt.table import PhraseTable

VOWELS = "aeiouAEIOU"
_WITHOUT_VOWELS = str.maketrans("", "", VOWELS)
_SYLLABLE = regex.compile(rf"[{VOWELS}]*[^{VOWELS}]")
_CONSONANTS = regex.compile(r"[b-df-hj-np-tv-z]{1,30}")
_WEIGHTS = {"lm": 1.0}
_SEARCH = Search(beam=50, window=0)
_MAX_OPTIONS = 40  # for one word or consonant
_LETTER_ORDER = 7  # of the language model over letters
_BLOCK_CHARACTERS = 100_000
_END = " "  # of a word, among its letters


def _without_vowels(word: str) -> str:
    """Return the word without its vowels, or unchanged if it has only vowels."""
    return word.translate(_WITHOUT_VOWELS) or word


def remove_vowels(text: str, tokenize: str = "unicode") -> str:
    """Return the text without a, e, i, o and u. A word that has only vowels, such as "a", is unchanged."""
    texts = pa.array([text], pa.string())
    cut = Tokenizer(tokenize).cut(texts, escapes=False)  # `&amp;` loses its vowel like any word.
    starts, ends = cut.spans()
    return _replace_words(text, starts[0], ends[0], list(map(_without_vowels, cut.words().to_pylist())))


def _replace_words(text: str, starts: np.ndarray, ends: np.ndarray, words: list[str]) -> str:
    """Return the text with each span replaced by its new word."""
    gaps = [text[end:start] for end, start in zip([0, *ends.tolist()], [*starts.tolist(), None], strict=True)]
    return "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=True))


def _insert_vowels(consonants: str, spelling: str) -> str:
    """Return the consonants, in their original case, with the vowels of a spelling put between them."""
    if len(_without_vowels(spelling)) != len(consonants) or len(spelling) == len(consonants):
        return consonants
    rest = iter(consonants)
    word = "".join(letter if letter in VOWELS else next(rest) for letter in spelling)
    return word.upper() if len(consonants) > 1 and consonants.isupper() else word


@dataclass(frozen=True, eq=False)
class _MonotoneDecoder:
    """Replaces each symbol of a sequence with one of its phrases, as a language model prefers."""

    table: PhraseTable
    lm: LanguageModel

    @classmethod
    def of(cls, symbols: list[str], phrases: Ragged, lm: LanguageModel) -> "_MonotoneDecoder":
        """Make a decoder in which `symbols[i]` may stand for `phrases[i]`."""
        vocabulary = Vocabulary()
        ids = vocabulary.add(symbols)
        options = Phrases.of(phrases)
        estimated_scores = estimates(options, lm, _WEIGHTS)[1]
        return cls(PhraseTable.of_words(vocabulary, ids, options, estimated_scores, _MAX_OPTIONS), lm)

    def restore(self, text: Text) -> Ragged:
        """Return the likeliest sequences, as the language model's ids. An unknown symbol gives `UNKNOWN`."""
        symbols = text.sentences.map_ids(self.table.vocabulary.lookup(text.vocabulary))
        unknown = np.flatnonzero(symbols.tokens < 0)
        blanks = Phrases.of(Ragged(np.full(len(unknown), UNKNOWN, np.int32), np.arange(len(unknown) + 1)))
        options = Options.join([self.table.options(symbols), Options(unknown, np.ones_like(unknown), blanks)])
        return decode(symbols.offsets, options, self.lm, _WEIGHTS, _SEARCH).words


def _letters(words: list[str]) -> Text:
    """Return the words as a text in which each word is a sentence and each letter a token."""
    vocabulary = Vocabulary()
    return Text(vocabulary, Ragged(vocabulary.add("".join(words)), offsets_of(list(map(len, words)))))


def _letter_decoder(words: list[str]) -> _MonotoneDecoder:
    """Train a decoder over letters, which puts vowels before each consonant and before the word's end."""
    ended = [word + _END for word in words if _CONSONANTS.fullmatch(_without_vowels(word)) and word.isalpha()]
    lm = LanguageModel.fit(_letters(ended), Tokenizer("none"), _LETTER_ORDER)
    syllables = sorted({syllable for word in ended for syllable in _SYLLABLE.findall(word)})
    spelled = _letters(syllables)
    return _MonotoneDecoder.of(
        [syllable[-1] for syllable in syllables], spelled.sentences.map_ids(lm.ids(spelled.vocabulary)), lm
    )


@dataclass(frozen=True, eq=False, repr=False)
class VowelRestorer:
    """Puts the vowels back into text, and changes nothing else. Make one with `train`.

    Methods take a text as the path of a file with one sentence a line, or as a list of sentences.
    """

    words: _MonotoneDecoder
    letters: _MonotoneDecoder
    spelling: Spelling

    @classmethod
    def train(
        cls, text: Sentences, order: int = 5, *, tokenize: str = "unicode", encoding: str = "utf-8"
    ) -> "VowelRestorer":
        """Learn from text that has its vowels, with a language model of this order."""
        tokenizer = Tokenizer(tokenize)
        vocabulary = Vocabulary()
        cut = tokenizer.cut(*read_all_lines([text], encoding), escapes=False)
        if not len((sentences := cut.encode(vocabulary)).tokens):
            raise InputError("The text to learn from has no words. Give sentences that have their vowels.")
        lm = LanguageModel.fit(Text(vocabulary, sentences), tokenizer, order)
        ids = target_ids(vocabulary, lm)
        words = list(vocabulary)
        decoder = _MonotoneDecoder.of(
            list(map(_without_vowels, words)), Ragged(ids, np.arange(len(ids) + 1)), lm
        )
        return cls(decoder, _letter_decoder(words), Spelling.fit(cut, sentences.map_ids(ids)))

    def restore(self, text: Sentences, *, encoding: str = "utf-8") -> list[str]:
        """Return each sentence with its vowels. A word that already has a vowel is unchanged."""
        return [line for block in self.stream(text, encoding=encoding) for line in block]

    def stream(self, text: Sentences, *, encoding: str = "utf-8") -> Iterator[list[str]]:
        """Yield what `restore` returns, a few sentences at a time."""
        parts, name = blocks_of(text, encoding)
        return (self._restore(texts, name, first) for first, texts in blocks(parts, _BLOCK_CHARACTERS))

    def _restore(self, texts: pa.Array, name: str, first: int) -> list[str]:
        cut = self.words.lm.tokenizer.cut(texts, escapes=False)
        check_lengths(cut, name, first)
        vocabulary = Vocabulary()
        text = Text(vocabulary, cut.encode(vocabulary))
        chosen = self.words.restore(text)
        spelled = self.spelling.cased(chosen).to_pylist()
        unknown = np.flatnonzero(chosen.tokens == UNKNOWN)
        guesses = self._spell_unknown(list(vocabulary), text.sentences.tokens[unknown])
        for position, word in zip(unknown.tolist(), text.sentences.tokens[unknown].tolist(), strict=True):
            spelled[position] = guesses.get(word, "")
        words = list(map(_insert_vowels, cut.words().to_pylist(), spelled))
        starts, ends = cut.spans()
        return [
            _replace_words(line, starts[row], ends[row], words[starts.offsets[row] : starts.offsets[row + 1]])
            for row, line in enumerate(texts.to_pylist())
        ]

    def _spell_unknown(self, words: list[str], unknown: np.ndarray) -> dict[int, str]:
        """Return a spelling for each unknown word that has only consonants, by its index in `words`."""
        word_ids = [
            word_id for word_id in np.unique(unknown).tolist() if _CONSONANTS.fullmatch(words[word_id])
        ]
        if not word_ids:
            return {}
        chosen = self.letters.restore(_letters([words[word_id] + _END for word_id in word_ids]))
        letters = np.array(list(self.letters.lm.vocabulary), object)
        return {word_id: "".join(letters[chosen[row]]).rstrip(_END) for row, word_id in enumerate(word_ids)}
