"""Planted errors of one word, or of the words' order. It takes a pretrained encoder to find them."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random

import regex

from cemt.planting.kinds import Edit, Kind, Translation, space_of
from cemt.planting.usage import WORD

_NEGATIVE_PREFIXES = "un", "in", "im", "dis", "non", "ne", "не"
_MIN_STEM = 5  # letters after such a prefix, or before an ending
# By language: where a negation can go, and what it is.
_NEGATING = {
    "de": (r"(?<=\b(ist|sind|war|waren|wird|werden|wurde|wurden|hat|haben|kann|können))\b", " nicht"),
    "en": (r"(?<=\b(is|are|was|were|has|have|had|will|would|can|could|should|must|may))\b(?!['’])", " not"),
    "et": (r"\b(?=\w{3,}(b|vad|nud)\b)", "ei "),
    "ro": (r"\b(?=(a|au|este|sunt|era|va|se|poate) )", "nu "),
    "ru": (r"\b(?=\p{Ll}{2,}(ет|ит|ют|ят|ал|ил|ли|ла|ть)\b)", "не "),
    "zh": (r"(?<![不但于])(?=是|会|能|可以|需要|应该)", "不"),
}
_ENGLISH_PAST = r"\b(?<!(?:is|are|was|were|been|be|has|have|had|[Tt]he|an?|most) )(?P<stem>[a-z]{3,})ed\b"


@cache
def _opposites(language: str | None) -> dict[str, list[str]]:
    """Return the words that each listed word of a language excludes."""
    opposites: dict[str, list[str]] = defaultdict(list)
    for line in Path(__file__).with_name("opposites.txt").read_text("utf-8").splitlines():
        code, *groups = line.split()
        for words in (group.split("/") for group in groups if code == language):
            for word in words:
                opposites[word] += [other for other in words if other != word]
    return dict(opposites)


def _opposites_of(word: str, translation: Translation) -> list[str]:
    """Return a word's opposites: from the list, with its ending if the corpus has that, or by a prefix."""
    listed, known = _opposites(translation.language), translation.usage.counts
    derived = [
        other + word[end:]
        for end in range(max(len(word) - 3, 4), len(word))
        for other in listed.get(word[:end], ())
    ]
    for prefix in _NEGATIVE_PREFIXES:
        stem = word.removeprefix(prefix)
        derived += [stem if stem != word else prefix + word] * (len(stem) >= _MIN_STEM)
    return listed.get(word) or [other for other in derived if other in known]


def _replacing(match: regex.Match, new: str) -> Edit:
    return Edit(match.start(), match.end(), new)


def _in_place_of(word: regex.Match, new: str) -> Edit:
    return _replacing(word, new[0].upper() + new[1:] if word[0][0].isupper() else new)


def opposite_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    words = WORD.finditer(translation.text)
    choices = [(word, found) for word in words if (found := _opposites_of(word[0].lower(), translation))]
    if not choices:
        return None
    word, opposites = rng.choice(choices)
    return _in_place_of(word, rng.choice(opposites))


def fitting_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    if not (words := translation.usage.content_words(translation.text)):
        return None
    substitutes = translation.usage.substitutes(word := rng.choice(words))
    return _in_place_of(word, rng.choice(substitutes)) if substitutes else None


def dropped_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    words = translation.usage.content_words(translation.text)
    if not words or len(WORD.findall(translation.text)) < 2:
        return None
    start, end = rng.choice(words).span()
    if translation.text.startswith(" ", end):
        return Edit(start, end + 1)
    return Edit(start - translation.text.endswith(" ", 0, start), end)


def added_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    """Put before a word another that can follow the word before, so that the text still reads well."""
    if not (words := translation.usage.content_words(translation.text)):
        return None
    word = rng.choice(words)
    borrowed = [found[0] for found in translation.usage.content_words(other.text)[1:]]
    if not (added := translation.usage.substitutes(word) * (rng.random() < 0.5) or borrowed):
        return None
    return Edit(word.start(), word.start(), rng.choice(added) + space_of(translation))


def added_negation(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    if translation.language not in _NEGATING:
        return None
    pattern, negation = _NEGATING[translation.language]
    edits = [_replacing(place, negation) for place in regex.finditer(pattern, translation.text)]
    for verb in regex.finditer(_ENGLISH_PAST, translation.text) if translation.language == "en" else ():
        infinitive = max(verb["stem"], verb["stem"] + "e", key=translation.usage.counts.__getitem__)
        if infinitive in translation.usage.counts:
            edits.append(_replacing(verb, rng.choice(["did not ", "didn't "]) + infinitive))
    return rng.choice(edits) if edits else None


def foreign_word(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    words = [word for word in translation.usage.content_words(translation.text) if word[0].islower()]
    foreign = [
        word
        for word in WORD.findall(translation.source)
        if len(word.encode()) >= 5 and not word[0].isupper() and word not in translation.usage.counts
    ]
    return _replacing(rng.choice(words), rng.choice(foreign)) if words and foreign else None


def shuffled(translation: Translation, other: Translation, rng: Random) -> Edit | None:
    if len(words := translation.text.split()) < 6:
        return None
    return Edit(0, len(translation.text), " ".join(rng.sample(words, len(words))))


WORD_KINDS = {
    kind.make.__name__: kind
    for kind in (
        Kind(opposite_word, "a word replaced by its opposite"),
        Kind(fitting_word, "a word replaced by one that fits its place"),
        Kind(dropped_word, "a word left out"),
        Kind(added_word, "a word added"),
        Kind(added_negation, "a negation added"),
        Kind(foreign_word, "a word of the source in place of a translated one"),
        Kind(shuffled, "the words in random order"),
    )
}
