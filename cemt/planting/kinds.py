"""Each kind of planted error, as one edit of a translation. A kind gives None where it cannot be made."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from cemt.corpus.tokens import MARKUP
from cemt.planting.usage import WordUsage

_MIN_WORDS = 5  # words. Of fewer, a copy may be right and a half says little.
_SOURCE_WORD = r"[\u3040-\u9fff]{2}|[^\W\d]\S*"  # Two characters of Chinese or Japanese count as one.
_NEGATIONS = {
    "cs": r"\bne(?=[^\W\d]{4})",
    "de": r"\bnicht\b ?|\bk(?=ein(e[mnrs]?)?\b)",
    "en": r"\b(not|never)\b ?|(?<=can)not\b|(?<![Ww]o)(?<![Cc]a) ?n ?('|’|&apos;)t\b",
    "es": r"\b(no|nunca)\b ?",
    "et": r"\bei\b ?",
    "fr": r"\b(ne |n ?['’] ?)(?P<verb>\w+) (pas|jamais)\b",
    "hi": r"नहीं ?",
    "it": r"\bnon\b ?",
    "nl": r"\b(niet|nooit)\b ?",
    "pl": r"\bnie\b ?",
    "pt": r"\b(não|nunca)\b ?",
    "ro": r"\bnu\b ?",
    "ru": r"\bне\b ?",
    "uk": r"\bне\b ?",
    "zh": r"不|没(?=有)",
}
_PREAMBLES = (
    "Sure! Here is the translation:\n\n",
    "Translation: ",
    "The sentence can be translated as follows: ",
)
_FOREIGN = {
    "cs": "Zítra ráno pojedeme vlakem k babičce na venkov.",
    "de": "Die Bibliothek bleibt während der Ferien geschlossen.",
    "en": "The library will stay closed during the holidays.",
    "fr": "Nous avons oublié les clés dans la voiture de mon frère.",
    "ru": "Завтра утром мы поедем на поезде к бабушке.",
    "zh": "我们明天早上坐火车去看望奶奶。",
}
_NOTES = "\n\nNote: I kept the tone of the original.", "\n\nLet me know if you need anything else!"


@dataclass(frozen=True)
class Translation:
    """A real translation, to plant an error in or to borrow words from."""

    source: str
    text: str
    words: list[tuple[int, int]]  # where each starts and ends in the text, punctuation aside
    language: str | None  # without script or region
    usage: WordUsage  # of all the translations that it came with

    def span(self, first: int, count: int) -> tuple[int, int]:
        """Return where `count` words start and end in the text, from the `first` on."""
        return self.words[first][0], self.words[first + count - 1][1]

    def some_words(self, rng: Random, least: float, most: float) -> tuple[int, int]:
        """Return the span of a random run of words, whose share of all lies between two bounds."""
        count = max(round(len(self.words) * rng.uniform(least, most)), 1)
        return self.span(rng.randint(0, len(self.words) - count), count)

    def content_words(self, *, names: bool) -> list[tuple[int, int]]:
        """Return the spans of the longer words after the first: capitalised `names`, or the others."""
        return [
            (start, end)
            for start, end in self.words[1:]
            if (word := self.text[start:end]).isalpha()
            and len(word.encode()) >= (3 if names or not word.isascii() else 4)
            and word[0].isupper() == names
        ]


class Edit(NamedTuple):
    """A change to a text, in which `new` replaces `text[start:end]`."""

    start: int
    end: int
    new: str = ""


# Takes the translation, that of another source to borrow from, and a random generator.
Planter = Callable[[Translation, Translation, Random], Edit | None]


def copy(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    long = len(re.findall(_SOURCE_WORD, MARKUP.sub(" ", translation.source))) >= _MIN_WORDS
    return Edit(0, len(translation.text), translation.source) if long else None


def empty(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    return Edit(0, len(translation.text), rng.choice(["", "..."])) if translation.source else None


def other_language(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    others = [text for language, text in _FOREIGN.items() if language != translation.language]
    return Edit(0, len(translation.text), rng.choice(others)) if translation.language else None


def loop(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    space = space_of(translation)
    count = min(rng.randint(1, 4) * (1 if space else 2), len(translation.words))
    start, end = translation.span(rng.randint(0, len(translation.words) - count), count)
    return Edit(end, end, (space + translation.text[start:end]) * rng.randint(3, 8))


def changed_number(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    in_source = set(re.findall("[0-9]+", translation.source))
    prose = MARKUP.sub(lambda match: " " * len(match[0]), translation.text)
    numbers = [match for match in re.finditer(r"(?<![#\d])[0-9]+", prose) if match[0] in in_source]
    if not numbers:
        return None
    position = rng.randrange(*rng.choice(numbers).span())
    return Edit(position, position + 1, rng.choice("123456789".replace(translation.text[position], "")))


def lost_markup(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    marks = [match for match in MARKUP.finditer(translation.text) if match[0] in translation.source]
    return Edit(*rng.choice(marks).span()) if marks else None


def chatter(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    end = len(translation.text)
    return rng.choice(
        [*(Edit(0, 0, text) for text in _PREAMBLES), *(Edit(end, end, text) for text in _NOTES)]
    )


def other_line(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    return Edit(0, len(translation.text), other.text)


def half_missing(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    """Cut the second half. Half the time the final punctuation stays, so that its lack is no giveaway."""
    if len(words := translation.words) < _MIN_WORDS:
        return None
    return Edit(words[len(words) // 2 - 1][1], rng.choice([words[-1][1], len(translation.text)]))


def dropped_span(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    if len(translation.words) < _MIN_WORDS:
        return None
    start, end = translation.some_words(rng, 0.2, 0.5)
    return Edit(start, end + translation.text.startswith(" ", end))


def added_span(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    if len(other.words) < _MIN_WORDS:
        return None
    _, position = rng.choice(translation.words)
    return Edit(
        position, position, space_of(translation) + other.text[slice(*other.some_words(rng, 0.3, 0.8))]
    )


def replaced_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    return _replaced(translation, other, rng, names=False)


def replaced_name(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    return _replaced(translation, other, rng, names=True)


def lost_negation(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    pattern = _NEGATIONS.get(translation.language or "")
    if not (pattern and (negations := list(re.finditer(pattern, translation.text)))):
        return None
    match = rng.choice(negations)
    return Edit(*match.span(), match.groupdict().get("verb", ""))


def _replaced(translation: Translation, other: Translation, rng: Random, *, names: bool) -> Edit | None:
    spans = translation.content_words(names=names)
    words = [other.text[start:end] for start, end in other.content_words(names=names)]
    words = [word for word in words if word not in translation.text]
    return Edit(*rng.choice(spans), rng.choice(words)) if spans and words else None


def space_of(translation: Translation) -> str:
    """Return what stands between the translation's words: nothing in a script without spaces."""
    return " " if len(translation.words) <= 2 * translation.text.count(" ") + 1 else ""


class Kind(NamedTuple):
    """A kind of planted error. Its name is that of its function, and `description` says what that does."""

    make: Planter
    description: str
    is_learned: bool = False  # whether it reads well, so that rules cannot find it and training plants it


KINDS = {
    kind.make.__name__: kind
    for kind in (
        Kind(copy, "the source, untranslated"),
        Kind(empty, "nothing, or only punctuation"),
        Kind(other_language, "a sentence in another language"),
        Kind(loop, "a phrase repeated in a loop"),
        Kind(changed_number, "a digit changed"),
        Kind(lost_markup, "a tag or placeholder lost"),
        Kind(chatter, "an LLM's preamble or note"),
        Kind(other_line, "another line's translation", is_learned=True),
        Kind(half_missing, "the second half left out", is_learned=True),
        Kind(dropped_span, "a run of words left out", is_learned=True),
        Kind(added_span, "words of another line added", is_learned=True),
        Kind(replaced_word, "a word replaced", is_learned=True),
        Kind(replaced_name, "a capitalised word replaced", is_learned=True),
        Kind(lost_negation, "a negation lost", is_learned=True),
    )
}
LEARNED = [name for name, kind in KINDS.items() if kind.is_learned]
