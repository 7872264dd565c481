"""Finding the options for sentences to translate: from the table, from the rules, and by copying."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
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
from cemt.smt.spelling import Verbatim, lacks_space_before
from cemt.smt.table import PhraseTable

_USUAL_ORIENTATIONS = np.log([0.8, 0.05, 0.15] * 2)  # for phrases that are not from the table


def blocks(parts: Iterable[pa.Array], characters: int) -> Iterator[tuple[int, pa.Array]]:
    """Yield the texts in blocks of about so many characters, each with the index of its first text."""
    first = 0
    for texts in parts:
        block_numbers = offsets_of(np.asarray(pc.utf8_length(texts)) + 10)[:-1] // characters
        for start, stop in pairwise(
            [*np.flatnonzero(np.diff(block_numbers, prepend=-1)).tolist(), len(texts)]
        ):
            yield first + start, texts[start:stop]
        first += len(texts)


def check_lengths(cut: Cut, name: str, first: int, max_words: int = MAX_WORDS) -> None:
    """Raise InputError for a sentence that is too long. `first` is the block's first index in the file."""
    if (lengths := cut.layout().lengths).max() > (max_words := min(max_words, MAX_WORDS)):
        remedy = "Split the text into sentences" + ", or narrow the beam and the lists" * (
            max_words < MAX_WORDS
        )
        message = f"this has {lengths.max():,} words, and the limit is {max_words:,}. {remedy}."
        raise InputError.at(name, first + int(lengths.argmax()) + 1, message)


def target_ids(words: Vocabulary, lm: LanguageModel, first_free: int = 0) -> np.ndarray:
    """Return the language model's id for each word. Words that it lacks get new ids, from `first_free` up."""
    ids = lm.ids(words)
    ids[ids == UNKNOWN] = max(first_free, len(lm.vocabulary)) + np.arange(np.count_nonzero(ids == UNKNOWN))
    return ids


@dataclass(frozen=True, eq=False)
class Sources:
    """Sentences to translate, as their translation options.

    The options from rules and copying come last, and `verbatim` has the spelling of their words.
    """

    texts: pa.Array
    words: Ragged  # as the table's ids, or -1 if it lacks the word or a rule translates it
    options: Options
    verbatim: Verbatim
    name: str = "the input"  # of their file
    first: int = 0  # the index of the first in that file
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)  # of each option, beside its phrase's

    @classmethod
    def of(
        cls,
        texts: pa.Array,
        cut: Cut,
        table: PhraseTable,
        rules: Rules,
        lm: LanguageModel,
        vocabulary_size: int,
    ) -> "Sources":
        """Collect the options for some sentences. The table's target ids are below `vocabulary_size`."""
        words = cut.encode(vocabulary := Vocabulary())
        starts, lengths, translations = _apply_rules(texts, cut, rules)
        ids = table.vocabulary.lookup(vocabulary)[words.tokens]
        ids[by_rule := ranges(starts, lengths)] = -1
        from_table = table.options(Ragged(ids, words.offsets))
        unknown = np.setdiff1d(
            np.arange(len(ids)), np.append(by_rule, from_table.starts[from_table.lengths == 1])
        )

        copies = pa.array([*translations, *cut.words().take(unknown).to_pylist()], pa.string())
        starts, lengths = np.append(starts, unknown), np.append(lengths, np.ones_like(unknown))
        phrases, verbatim = _verbatim_phrases(copies, lengths, len(translations), lm, vocabulary_size)
        options = Options.join([from_table, Options(starts, lengths, phrases)])
        return cls(texts, Ragged(ids, words.offsets), options, verbatim)

    def with_omissions(self, ids: np.ndarray) -> "Sources":
        """Add an empty option, whose score `omitted` is 1, for each source word with one of these ids.

        A sentence of only such words gets none, so that its translation is not empty.
        """
        omissible = np.isin(self.words.tokens, ids)
        starts = np.flatnonzero(omissible & self.words.spread(self.words.sum(~omissible) > 0))
        empty = Phrases.of(Ragged.numbering(0 * starts), 0, _USUAL_ORIENTATIONS, unlinked_source=1)
        options = Options.join([Options(starts, np.ones_like(starts), empty), self.options])
        scores = {name: np.append(np.zeros(len(starts)), values) for name, values in self.scores.items()}
        return replace(self, options=options, scores=scores | {"omitted": options.phrases.words.lengths == 0})


def _apply_rules(texts: pa.Array, cut: Cut, rules: Rules) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the first word, the length and the translation of each span that a rule translates.

    Spans are of whole words, and do not overlap. So a match that runs into a word, as in `1 000km`, copies
    the rest of that word, and a match within one word is dropped.
    """
    if not (matches := list(rules.apply(texts))):
        return np.empty(0, np.int64), np.empty(0, np.int64), []
    starts, ends = cut.spans()
    spans, translations = [], []
    is_free = np.ones(len(starts.tokens), bool)
    lines = texts.to_pylist()
    for row, (start, end), translation in matches:
        first, stop = ends[row].searchsorted(start, "right"), starts[row].searchsorted(end)
        before, after = lines[row][starts[row][first] : start], lines[row][end : ends[row][stop - 1]]
        words = starts.offsets[row] + np.arange(first, stop)
        if (len(words) > 1 or not before + after) and is_free[words].all():
            is_free[words] = False
            spans.append((words[0], len(words)))
            translations.append(before + translation + after)
    span_starts, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    return span_starts, lengths, translations


def _verbatim_phrases(
    texts: pa.Array, lengths: np.ndarray, rule_count: int, lm: LanguageModel, vocabulary_size: int
) -> tuple[Phrases, Verbatim]:
    """Make phrases that will be written exactly as the texts are.

    The first `rule_count` come from rules, and the rest are copied words. `lengths` are of the source spans.
    """
    by_rule = np.arange(len(texts)) < rule_count
    cut = lm.tokenizer.cut(texts)
    words = cut.encode(vocabulary := Vocabulary())
    words = words.map_ids(target_ids(vocabulary, lm, vocabulary_size))
    links = words.positions * words.spread(lengths) // words.spread(words.lengths)
    phrases = Phrases.of(words, links, _USUAL_ORIENTATIONS, rules=by_rule, unknown=~by_rule)
    return phrases, Verbatim(cut.words().dictionary_decode(), lacks_space_before(cut), words.positions == 0)
