"""Making the parts of a system from parallel text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import check_words
from cemt.corpus.text import Bitext, Text
from cemt.corpus.tokens import Cut, Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.launch import thread_map
from cemt.ops.ragged import Ragged
from cemt.resources import Dictionary, LanguageModel
from cemt.smt.alignment import align_bitext
from cemt.smt.decoder import estimates
from cemt.smt.extraction import Side, extract
from cemt.smt.options import Phrases
from cemt.smt.rules import ANY_NUMBER
from cemt.smt.scores import DEFAULT_WEIGHTS, SOURCE_CHANNEL_WEIGHTS
from cemt.smt.spelling import Spelling
from cemt.smt.table import PhraseTable

MAX_TRANSLATIONS = 20  # of one source phrase


@dataclass(frozen=True, eq=False)
class Corpus:
    """The training text as word ids, and its target side with the original spelling and spacing."""

    bitext: Bitext
    target_cut: Cut

    @classmethod
    def of(cls, sources: pa.Array, targets: pa.Array, tokenizer: Tokenizer) -> "Corpus":
        """Split parallel text into words. Its escapes must have been undone."""
        cuts = thread_map(tokenizer.cut, (sources, targets))
        vocabularies = Vocabulary(), Vocabulary()
        source, target = map(Text, vocabularies, map(Cut.encode, cuts, vocabularies))
        check_words(source.sentences, "the source")
        check_words(target.sentences, "the target")
        if not (source.sentences.lengths * target.sentences.lengths).any():
            raise InputError(
                "No sentence pair has words on both sides. Give parallel text, one sentence a line."
            )
        return cls(Bitext(source, target), cuts[1])

    def spelling(self, ids: np.ndarray) -> Spelling:
        """Learn the target's case and spacing. `ids` maps the target vocabulary to the system's word ids."""
        return Spelling.fit(self.target_cut, self.bitext.target.sentences.map_ids(ids))


def _is_number(words: Vocabulary) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(words.to_arrow(), ANY_NUMBER))


def phrase_table(corpus: Corpus, ids: np.ndarray, lm: LanguageModel, longest: int) -> PhraseTable:
    """Align the corpus and extract its phrase table. `ids` maps the target vocabulary to the system's ids.

    A target phrase with a number is left out: numbers are translated from the source, by rule.
    """
    source, target = corpus.bitext.source, corpus.bitext.target
    links = align_bitext(corpus.bitext)
    ngrams, nodes, phrases = extract(
        Side(source.sentences, len(source.vocabulary), source.sentences.offsets[links.rows] + links.source),
        Side(target.sentences, len(target.vocabulary), target.sentences.offsets[links.rows] + links.target),
        longest,
    )
    has_number = phrases.words.sum(_is_number(target.vocabulary)[phrases.words.tokens]) > 0
    phrases = phrases.map_ids(ids)
    estimated_scores = np.where(has_number, -np.inf, estimates(phrases, lm, DEFAULT_WEIGHTS)[1])
    return PhraseTable.of(source.vocabulary, ngrams, nodes, phrases, estimated_scores, MAX_TRANSLATIONS)


def word_table(channel: Dictionary, ids: np.ndarray, lm: LanguageModel) -> PhraseTable:
    """Make a table of one-word phrases from a dictionary.

    The dictionary `channel` gives P(word to translate | translation), so its source is the system's target.
    """
    cells, probabilities = channel.table.cells, channel.table.probabilities
    usable = ~np.append(_is_number(channel.source), True)[cells.tokens] & (probabilities > 0)
    words = Ragged(cells.tokens[usable], np.arange(np.count_nonzero(usable) + 1))
    phrases = Phrases.of(words, source_given_target=np.log(probabilities[usable]))
    phrases = phrases.map_ids(ids)
    estimated_scores = estimates(phrases, lm, SOURCE_CHANNEL_WEIGHTS)[1]
    return PhraseTable.of_words(
        channel.target, cells.rows[usable], phrases, estimated_scores, MAX_TRANSLATIONS
    )
