"""Finding the options for sentences to translate: from the table, from the rules, and by copying."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.limits import MAX_WORDS
from cemt.corpus.tokens import Cut
from cemt.corpus.vocabulary import Vocabulary
from cemt.errors import InputError
from cemt.ops.ragged import Ragged, offsets_of, ranges
from cemt.resources import LanguageModel
from cemt.resources.kneser_ney import UNKNOWN
from cemt.smt.options import Options, Phrases
from cemt.smt.rules import Rules
from cemt.smt.spelling import Verbatim, touching
from cemt.smt.table import PhraseTable

_USUAL_ORIENTATIONS = np.log([0.8, 0.05, 0.15] * 2)


def blocks(parts: Iterable[pa.Array], characters: int) -> Iterator[tuple[int, pa.Array]]:
    """The same texts in blocks of about this size, each with the number of its first."""
    first = 0
    for texts in parts:
        turns = offsets_of(np.asarray(pc.utf8_length(texts)) + 10)[:-1] // characters
        for start, stop in pairwise([*np.flatnonzero(np.diff(turns, prepend=-1)).tolist(), len(texts)]):
            yield first + start, texts[start:stop]
        first += len(texts)


def check_lengths(cut: Cut, name: str, first: int, most: int = MAX_WORDS) -> None:
    if (lengths := cut.layout().lengths).max() > (most := min(most, MAX_WORDS)):
        remedy = "Split the text into sentences" + ", or narrow the beam and the lists" * (most < MAX_WORDS)
        message = f"this has {lengths.max():,} words, and the limit is {most:,}. {remedy}."
        raise InputError.at(name, first + int(lengths.argmax()) + 1, message)


def target_ids(words: Vocabulary, lm: LanguageModel, taken: int = 0) -> np.ndarray:
    """The language model's ids, and for the words that it lacks new ones, past those `taken`."""
    ids = lm.ids(words)
    ids[ids == UNKNOWN] = max(taken, len(lm.vocabulary)) + np.arange(np.count_nonzero(ids == UNKNOWN))
    return ids


@dataclass(frozen=True, eq=False)
class Sources:
    """Sentences to translate. The words of `verbatim` are the last words of the options."""

    offsets: np.ndarray  # of their words
    options: Options
    verbatim: Verbatim

    @classmethod
    def of(
        cls, texts: pa.Array, cut: Cut, table: PhraseTable, rules: Rules, lm: LanguageModel, known: int
    ) -> "Sources":
        """The table's target words have ids below `known`."""
        words = cut.encode(vocabulary := Vocabulary())
        starts, lengths, translations = _ruled(texts, cut, rules)
        ids = table.vocabulary.lookup(vocabulary)[words.tokens]
        ids[taken := ranges(starts, lengths)] = -1
        found = table.options(Ragged(ids, words.offsets))
        unknown = np.setdiff1d(np.arange(len(ids)), np.append(taken, found.starts[found.lengths == 1]))

        copies = pa.array([*translations, *cut.words().take(unknown).to_pylist()], pa.string())
        starts, lengths = np.append(starts, unknown), np.append(lengths, np.ones_like(unknown))
        phrases, verbatim = _as_given(copies, lengths, len(translations), lm, known)
        return cls(words.offsets, Options.join([found, Options(starts, lengths, phrases)]), verbatim)


def _ruled(texts: pa.Array, cut: Cut, rules: Rules) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The spans that rules translate, and their translations. A rule takes whole words that no other has.

    So a match that runs into a word, as in `1 000km`, copies the rest of it. One within a word is dropped.
    """
    if not (matches := list(rules.apply(texts))):
        return np.empty(0, np.int64), np.empty(0, np.int64), []
    (starts, ends), spans, translations = cut.spans(), [], []
    free, lines = np.ones(len(starts.tokens), bool), texts.to_pylist()
    for row, (start, end), translation in matches:
        first, stop = ends[row].searchsorted(start, "right"), starts[row].searchsorted(end)
        before, after = lines[row][starts[row][first] : start], lines[row][end : ends[row][stop - 1]]
        own = starts.offsets[row] + np.arange(first, stop)
        if (len(own) > 1 or not before + after) and free[own].all():
            free[own] = False
            spans.append((own[0], len(own)))
            translations.append(before + translation + after)
    places, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    return places, lengths, translations


def _as_given(
    texts: pa.Array, lengths: np.ndarray, ruled: int, lm: LanguageModel, known: int
) -> tuple[Phrases, Verbatim]:
    """Phrases that are written as the texts are. The first come from rules, and the rest are copies."""
    cut, vocabulary, by_rule = lm.tokenizer.cut(texts), Vocabulary(), np.arange(len(texts)) < ruled
    words = cut.encode(vocabulary)
    words = words.renamed(target_ids(vocabulary, lm, known))
    links = words.positions * words.spread(lengths) // words.spread(words.lengths)
    phrases = Phrases.of(words, links, _USUAL_ORIENTATIONS, rules=by_rule, unknown=~by_rule)
    return phrases, Verbatim(cut.words().dictionary_decode(), touching(cut), words.positions == 0)
