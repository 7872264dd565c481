"""Making the parts of a system from parallel text."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import check_words
from cemt.corpus.text import Bitext, Text
from cemt.corpus.tokens import Cut, Tokenizer
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.launch import prefetch_map, thread_map
from cemt.ops.ragged import Ragged
from cemt.process import release_freed_memory
from cemt.resources import Dictionary, LanguageModel
from cemt.smt.alignment import align_bitext
from cemt.smt.decoder import estimates
from cemt.smt.extraction import BLOCK, PhrasePairs, Side, extract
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


def phrase_pairs(bitext: Bitext, longest: int) -> PhrasePairs:
    """Align a bitext, and extract its pairs of phrases of up to `longest` words."""
    source, target = _aligned_sides(bitext)
    return extract(source, target, longest)


def _aligned_sides(bitext: Bitext) -> list[Side]:
    links = align_bitext(bitext)
    return [
        Side(
            text.sentences,
            len(text.vocabulary),
            (text.sentences.offsets[links.rows] + linked).astype(np.int32),
        )
        for text, linked in [(bitext.source, links.source), (bitext.target, links.target)]
    ]


def phrase_table(pairs: PhrasePairs, bitext: Bitext, ids: np.ndarray, lm: LanguageModel) -> PhraseTable:
    """Make a table of each source phrase's best pairs. `ids` maps the target vocabulary to the system's ids.

    A target phrase with a number is left out: numbers are translated from the source, by rule.
    """
    is_number = np.zeros(ids.max(initial=0) + 1, bool)
    is_number[ids] = _is_number(bitext.target.vocabulary)
    pairs = replace(pairs, target_words=ids[pairs.target_words])
    scores = _estimates(pairs, is_number, lm)
    release_freed_memory()
    return PhraseTable.of(
        bitext.source.vocabulary, pairs.ngrams, pairs.nodes, pairs.phrases, scores, MAX_TRANSLATIONS
    )


def _estimates(pairs: PhrasePairs, is_number: np.ndarray, lm: LanguageModel) -> np.ndarray:
    """Return each pair's score under the default weights, or -inf if it has a number."""
    # The hash table of a copy is freed before the phrase table is made.
    lm = replace(lm, ngrams=replace(lm.ngrams))

    def estimate(rows: np.ndarray) -> np.ndarray:
        phrases = pairs.phrases(rows)
        has_number = phrases.words.sum(is_number[phrases.words.tokens]) > 0
        return np.where(has_number, -np.inf, estimates(phrases, lm, DEFAULT_WEIGHTS)[1])

    blocks = np.split(np.arange(len(pairs)), range(BLOCK, len(pairs), BLOCK))
    return np.concatenate(list(prefetch_map(estimate, blocks)))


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
