"""Matching brackets and quotation marks, each kind on its own."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import regex

from cemt.corpus import Vocabulary
from cemt.features.context import Context, cached_by_word, shared
from cemt.ops.launch import kernel
from cemt.ops.ragged import Ragged, Rows, offsets_of, row_of

# Languages disagree on which way a quote faces, so most close their kind if it is open, and else open it.
# What may be an apostrophe closes an open single quote, and is otherwise no mark at all.
_OPENS, _CLOSES, _EITHER, _APOSTROPHE = range(4)
_QUOTES = {
    mark: (kind, role)
    for kind, role, marks in [
        ('"', _EITHER, ['"', "“", "”", "‟", "＂", "''"]),
        ('"', _OPENS, ["„", "⹂", "``"]),
        ("'", _EITHER, "‘‛"),
        ("'", _OPENS, "‚"),
        ("'", _APOSTROPHE, "'’＇"),
        ("«", _EITHER, "«»"),
        ("‹", _EITHER, "‹›"),
        ("〝", _OPENS, "〝"),
        ("〝", _CLOSES, "〞〟"),
    ]
    for mark in marks
}
_TREEBANK = dict(zip(["lrb", "rrb", "lsb", "rsb", "lcb", "rcb"], "()[]{}", strict=True))
_LETTER = r"[\p{L}\p{M}\p{N}--\p{Han}\p{Hiragana}\p{Katakana}]"
_MARKS = regex.compile(
    rf"""(?<={_LETTER})['’‘](?={_LETTER})|(?<=\p{{Hebrew}})["”](?=\p{{Hebrew}})"""  # parts of a word
    r"|(``|''|[\p{Ps}\p{Pe}\p{Quotation_Mark}])",
    regex.V1,
)
_SIDE = regex.compile(r"LEFT|RIGHT|OPENING|CLOSING|GYON|GYAS|REVERSED ")
_MAX_MARKS = 32  # marks of one word that count
_HALVES = ("`", "'")  # Cutting at word boundaries parts `` and ''.


@cache
def _meaning(mark: str) -> tuple[str, int, bool]:
    """Return a mark's kind, its role, and whether it is a quote. A pair's names differ only in the side."""
    if mark in _QUOTES:
        return *_QUOTES[mark], True
    plain = unicodedata.normalize("NFKC", mark)[0]
    role = _OPENS if unicodedata.category(plain) == "Ps" else _CLOSES
    return _SIDE.sub("", unicodedata.name(plain, plain)), role, plain in "「」『』"


@cached_by_word
def _marks_of(word: str) -> list[str]:
    if bracket := _TREEBANK.get(word.strip("-").lower()):
        return [bracket]
    return [] if word.isalnum() else [mark for mark in _MARKS.findall(word) if mark][:_MAX_MARKS]


@dataclass(frozen=True, eq=False)
class Marks:
    """The marks in each word of a vocabulary, and after those in each doubled half."""

    of_word: Ragged
    meanings: np.ndarray  # [marks, 3], as `_meaning` gives them, with the kinds numbered
    doubled: np.ndarray  # for each word, the row that two of it make, or -1


def _marks(words: Vocabulary) -> Marks:
    marks, kinds = Vocabulary(), Vocabulary()
    rows = list(map(_marks_of, [*words, *(2 * half for half in _HALVES)]))
    ids = marks.add(chain.from_iterable(rows))
    kind, role, quote = zip(*map(_meaning, marks), strict=True)
    doubled = np.full(len(words) + 1, -1, np.int32)
    doubled[words.lookup(_HALVES)] = len(words) + np.arange(len(_HALVES))
    meanings = np.column_stack([kinds.add(kind), role, quote])
    return Marks(Ragged(ids, offsets_of(list(map(len, rows)))), meanings, doubled)


@kernel
def _match(
    sentences: Rows,
    marks: Rows,
    meanings: np.ndarray,
    doubled: np.ndarray,
    top: np.ndarray,
    stack: np.ndarray,
    out: tuple[np.ndarray, ...],
) -> None:
    """Pair each closing mark with the last open one of its kind, and count those that are left.

    `stack` has each opening mark, its word (-1 once closed), and the open one of its kind before it.
    """
    tokens, offsets = sentences
    words, unmatched, counts = out
    for h in range(len(offsets) - 1):
        size, second = 0, -1
        for i in range(offsets[h], offsets[h + 1]):
            word = np.int64(tokens[np.uint64(i)])
            if doubled[np.uint64(word)] >= 0:
                if i == second:
                    continue
                if i + 1 < offsets[h + 1] and tokens[i + 1] == word:
                    word, second = doubled[word], i + 1
            for mark in row_of(marks, word):
                kind, role, quote = meanings[mark, 0], meanings[mark, 1], meanings[mark, 2]
                if role != _OPENS and top[kind] >= 0:
                    stack[top[kind], 1], top[kind] = -1, stack[top[kind], 2]
                elif role == _APOSTROPHE:
                    continue
                elif role == _CLOSES:
                    words[i] = True
                    unmatched[quote, h] += 1
                else:
                    stack[size, 0], stack[size, 1], stack[size, 2] = mark, i, top[kind]
                    top[kind], size = size, size + 1
                counts[quote, h] += 1
        for n in range(size):
            if stack[n, 1] >= 0:
                words[stack[n, 1]], top[meanings[stack[n, 0], 0]] = True, -1
                unmatched[meanings[stack[n, 0], 2], h] += 1


@dataclass(frozen=True, eq=False)
class Matching:
    """The brackets and quotation marks of some sentences, and which of them have no partner."""

    words: np.ndarray  # whether each word has an unmatched mark
    unmatched: np.ndarray  # [2, sentences]: brackets and quotes with no partner
    counts: np.ndarray  # [2, sentences]: all brackets and quotes


def match(context: Context, sentences: Ragged) -> Matching:
    """Match the brackets and quotation marks within each sentence."""
    marks = context.batch.vocabulary.cached(_marks)
    out = np.zeros(len(sentences.tokens), bool), *np.zeros((2, 2, len(sentences)), np.float32)
    top, stack = (
        np.full(len(marks.meanings), -1),
        np.empty((_MAX_MARKS * sentences.lengths.max(), 3), np.int64),
    )
    _match(sentences.arrays, marks.of_word.arrays, marks.meanings, marks.doubled, top, stack, out)
    return Matching(*out)


@shared
def target_matching(context: Context) -> Matching:
    """Match the brackets and quotation marks within each hypothesis."""
    return match(context, context.batch.hypotheses)
