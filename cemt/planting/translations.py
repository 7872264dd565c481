"""Planting errors in many translations."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

import pyarrow as pa

from cemt.corpus import Tokenizer
from cemt.corpus.languages import primary
from cemt.corpus.tokens import MARKUP
from cemt.planting.kinds import KINDS, Translation
from cemt.planting.usage import WordUsage
from cemt.planting.word_kinds import WORD_KINDS

ALL_KINDS = KINDS | WORD_KINDS
REAL = "real"  # in place of a kind of error
_LONGEST = 4000  # characters. With its error, such a text is still within the limit on words.


class Planted(NamedTuple):
    """The translation of a `row` with an error. `text[start:end]` is what was put in, and may be empty."""

    row: int
    kind: str
    text: str
    start: int
    end: int

    @classmethod
    def real(cls, row: int, text: str) -> "Planted":
        """Wrap a translation with no error, to stand beside those with one."""
        return cls(row, REAL, text, 0, 0)


def plant(
    sources: Sequence[str],
    texts: Sequence[str],
    kinds: Sequence[str],
    tokenizer: Tokenizer,
    language: str | None,
    seed: int,
    share: float | Mapping[str, float] = 1.0,
) -> list[Planted]:
    """Plant each kind of error in a `share` of the translations that allow it, and return the results.

    The share may be given for each kind. Errors that need other words borrow them from another translation.
    """
    starts, ends = tokenizer.cut(pa.array(texts, pa.string())).spans()
    translations, usage = {}, WordUsage(texts)
    for row, (source, text) in enumerate(zip(sources, texts, strict=True)):
        spans = zip(starts[row].tolist(), ends[row].tolist(), strict=True)
        words = [span for span in spans if _is_word(text[slice(*span)])]
        if words and max(len(source), len(text)) <= _LONGEST:
            translations[row] = Translation(source, text, words, primary(language), usage)
    rng = Random(seed)
    lenders = list(translations.values())
    planted = []
    for kind in kinds:
        chance = share[kind] if isinstance(share, Mapping) else share
        for row, translation in translations.items():
            other = rng.choice(lenders)
            same = other.text == translation.text or (other.source and other.source == translation.source)
            if same or rng.random() >= chance:
                continue
            if edit := ALL_KINDS[kind].make(translation, other, rng):
                text = translation.text[: edit.start] + edit.new + translation.text[edit.end :]
                planted.append(Planted(row, kind, text, edit.start, edit.start + len(edit.new)))
    return planted


def _is_word(word: str) -> bool:
    return any(map(str.isalnum, word)) and not (word[0] == "&" or MARKUP.fullmatch(word))
