"""Putting the vowels back into text, as a translation in which no word moves.

A word without its vowels may be any known word with those consonants, and the language model chooses.
For consonants that no known word has, the same search runs over letters, with a model of known spellings.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import regex

from cemt.corpus.sentences import Sentences, blocks_of, read_whole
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
_STRIPPED = regex.compile(r"[b-df-hj-np-tv-z]{1,30}")
_WEIGHTS, _SEARCH, _CHOICES, _LETTER_ORDER = {"lm": 1.0}, Search(beam=50, window=0), 40, 7
_BLOCK_CHARACTERS = 100_000
_END = " "  # of a word, among its letters


def _stripped(word: str) -> str:
    """A word of vowels alone stays."""
    return word.translate(_WITHOUT_VOWELS) or word


def remove_vowels(text: str, tokenize: str = "unicode") -> str:
    """The text without a, e, i, o and u, but for words that have nothing else, such as "a"."""
    texts = pa.array([text], pa.string())
    cut = Tokenizer(tokenize).cut(texts, escapes=False)  # Their letters are letters too.
    starts, ends = cut.spans()
    return _replaced(text, starts[0], ends[0], list(map(_stripped, cut.words().to_pylist())))


def _replaced(text: str, starts: np.ndarray, ends: np.ndarray, words: list[str]) -> str:
    gaps = [text[end:start] for end, start in zip([0, *ends.tolist()], [*starts.tolist(), None], strict=True)]
    return "".join(gap + word for gap, word in zip(gaps, [*words, ""], strict=True))


def _merged(given: str, spelled: str) -> str:
    """The word as it was given, with the vowels of its spelling."""
    if len(_stripped(spelled)) != len(given) or len(spelled) == len(given):
        return given
    rest = iter(given)
    word = "".join(letter if letter in VOWELS else next(rest) for letter in spelled)
    return word.upper() if len(given) > 1 and given.isupper() else word


@dataclass(frozen=True, eq=False)
class _Chooser:
    """Each symbol of a sequence stands for one of some phrases, and a language model chooses."""

    table: PhraseTable
    lm: LanguageModel

    @classmethod
    def of(cls, symbols: list[str], phrases: Ragged, lm: LanguageModel) -> "_Chooser":
        vocabulary, own = Vocabulary(), Phrases.of(phrases)
        ids, merits = vocabulary.add(symbols), estimates(own, lm, _WEIGHTS)[1]
        return cls(PhraseTable.of_words(vocabulary, ids, own, merits, _CHOICES), lm)

    def choose(self, text: Text) -> Ragged:
        """The model's ids. A symbol that stands for nothing gives `UNKNOWN`."""
        symbols = text.sentences.renamed(self.table.vocabulary.lookup(text.vocabulary))
        unknown = np.flatnonzero(symbols.tokens < 0)
        blanks = Phrases.of(Ragged(np.full(len(unknown), UNKNOWN, np.int32), np.arange(len(unknown) + 1)))
        options = Options.join([self.table.options(symbols), Options(unknown, np.ones_like(unknown), blanks)])
        return decode(symbols.offsets, options, self.lm, _WEIGHTS, _SEARCH).words


def _letters(words: list[str]) -> Text:
    vocabulary = Vocabulary()
    return Text(vocabulary, Ragged(vocabulary.add("".join(words)), offsets_of(list(map(len, words)))))


def _letter_chooser(words: list[str]) -> _Chooser:
    """A consonant stands for itself with any vowels that were seen before it, and so does the word's end."""
    ended = [word + _END for word in words if _STRIPPED.fullmatch(_stripped(word)) and word.isalpha()]
    lm = LanguageModel.fit(_letters(ended), Tokenizer("none"), _LETTER_ORDER)
    syllables = sorted({own for word in ended for own in _SYLLABLE.findall(word)})
    spelled = _letters(syllables)
    return _Chooser.of(
        [own[-1] for own in syllables], spelled.sentences.renamed(lm.ids(spelled.vocabulary)), lm
    )


@dataclass(frozen=True, eq=False, repr=False)
class VowelRestorer:
    """Text is a file with one sentence a line, or a list of sentences. Only its vowels are changed."""

    words: _Chooser
    letters: _Chooser
    spelling: Spelling

    @classmethod
    def train(
        cls, text: Sentences, order: int = 5, *, tokenize: str = "unicode", encoding: str = "utf-8"
    ) -> "VowelRestorer":
        """Learn from text that has its vowels, with a language model of this order."""
        tokenizer, vocabulary = Tokenizer(tokenize), Vocabulary()
        cut = tokenizer.cut(*read_whole([text], encoding), escapes=False)
        if not len((sentences := cut.encode(vocabulary)).tokens):
            raise InputError("The text to learn from has no words. Give sentences that have their vowels.")
        lm = LanguageModel.fit(Text(vocabulary, sentences), tokenizer, order)
        ids, words = target_ids(vocabulary, lm), list(vocabulary)
        chooser = _Chooser.of(list(map(_stripped, words)), Ragged(ids, np.arange(len(ids) + 1)), lm)
        return cls(chooser, _letter_chooser(words), Spelling.fit(cut, sentences.renamed(ids)))

    def restore(self, text: Sentences, *, encoding: str = "utf-8") -> list[str]:
        """Each sentence with its vowels. A word that has any stays as it is."""
        return [line for block in self.stream(text, encoding=encoding) for line in block]

    def stream(self, text: Sentences, *, encoding: str = "utf-8") -> Iterator[list[str]]:
        """As `restore`, a few sentences at a time."""
        parts, name = blocks_of(text, encoding)
        return (self._restore(texts, name, first) for first, texts in blocks(parts, _BLOCK_CHARACTERS))

    def _restore(self, texts: pa.Array, name: str, first: int) -> list[str]:
        cut, vocabulary = self.words.lm.tokenizer.cut(texts, escapes=False), Vocabulary()
        check_lengths(cut, name, first)
        text = Text(vocabulary, cut.encode(vocabulary))
        chosen = self.words.choose(text)
        spelled = self.spelling.cased(chosen).to_pylist()
        unknown = np.flatnonzero(chosen.tokens == UNKNOWN)
        guesses = self._guess(list(vocabulary), text.sentences.tokens[unknown])
        for place, word in zip(unknown.tolist(), text.sentences.tokens[unknown].tolist(), strict=True):
            spelled[place] = guesses.get(word, "")
        words, (starts, ends) = list(map(_merged, cut.words().to_pylist(), spelled)), cut.spans()
        return [
            _replaced(line, starts[row], ends[row], words[starts.offsets[row] : starts.offsets[row + 1]])
            for row, line in enumerate(texts.to_pylist())
        ]

    def _guess(self, words: list[str], unknown: np.ndarray) -> dict[int, str]:
        wanted = [own for own in np.unique(unknown).tolist() if _STRIPPED.fullmatch(words[own])]
        if not wanted:
            return {}
        chosen = self.letters.choose(_letters([words[own] + _END for own in wanted]))
        letters = np.array(list(self.letters.lm.vocabulary), object)
        return {own: "".join(letters[chosen[row]]).rstrip(_END) for row, own in enumerate(wanted)}
