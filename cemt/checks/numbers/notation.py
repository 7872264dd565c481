"""How a language writes numbers in digits: its decimal sign, and words such as `million`, from the CLDR."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from cemt.corpus.languages import primary

if TYPE_CHECKING:
    from babel import Locale

# A letter or mark of a script that has spaces between its words.
LETTER = (
    r"[a-zß-öø-ʯ\u0300-\u058f\u05d0-\u05ea\u0620-\u065f\u066e-\u06d3\u0900-\u0963\u0970-\u0dff\u1e00-\u1fff]"
)

_ENGLISH = "thousand:3 k:3 lakh:5 million:6 mln:6 mio:6 mn:6 m:6 crore:7 billion:9 bn:9 b:9 trillion:12 tn:12"
_HAN = "十万:5 十萬:5 十亿:9 十億:9 百:2 千:3 万:4 萬:4 亿:8 億:8 兆:12"
_BEYOND_CLDR = {
    "ar": "الف:3 الاف:3 بليون:9 تريليون:12",
    "bn": "লক্ষ:5 মিলিয়ন:6 বিলিয়ন:9 ট্রিলিয়ন:12",
    "de": "tsd:3 mill:6 mia:9",
    "en": "hundred:2 grand:3 lac:5 mil:6 mm:6 cr:7 bil:9 bln:9 trn:12",
    "es": "millardo:9 mdd:6 mdp:6",
    "fr": "mds:9 mrd:9",
    "hi": "सौ:2 हजार:3 ह\u095bार:3 करोड:7 करो\u095c:7 मिलियन:6 बिलियन:9 ट्रिलियन:12",
    "is": "þús:3 millj:6",
    "it": "mila:3 mld:9",
    "ko": "십:1 백:2",
    "ne": "सय:2 करोड:7 अर्ब:9 खर्ब:11 मिलियन:6 बिलियन:9",
    "pt": "bilião:12 biliões:12",
    "si": "දහස්:3 ලක්ෂ:5 කෝටි:7 ට්රිලියන:12",
    "zh": "w:4",
}
_COMMON = ("en", "de", "fr", "es", "pt", "it", "ru", "uk", "cs", "pl", "hi", "ar", "ko")
_DIGITS = (
    r"\d\d{0,39}(?:"
    r"(?:[.,．٫٬'’]|\ @[.,]@\ )\d{1,40}"
    r"|(?<!\d{4})(?:(?:\ [.,]\ |，)\d{1,3}(?![,.]?\d)|(?:[ \xa0\u2009\u202f]|,\ (?=0))\d{3}(?!\d))"
    r"){0,12}(?:\ ?[¼½¾]|\ (?:1/[24]|3/4)(?![\d/]))?"
)


class Magnitude(NamedTuple):
    """A word that multiplies the number beside it. If it is not `sure`, it may be something else: `5m`."""

    power: int
    sure: bool


@lru_cache(maxsize=64)
def locale_of(tag: str | None) -> "Locale | None":
    """Return Babel's locale for a language tag, or None if it has none."""
    from babel import Locale, UnknownLocaleError

    for name in (tag, primary(tag)) if tag else ():
        try:
            return Locale.parse(str(name).replace("-", "_"))
        except (UnknownLocaleError, ValueError):
            continue
    return None


def any_of(words: Iterable[str]) -> str:
    """Return a pattern for the longest of some words, grouped by first letter so that it fails quickly."""
    endings: dict[str, list[str]] = {}
    for word in sorted(words, key=len, reverse=True):
        endings.setdefault(re.escape(word[0]), []).append(re.escape(word[1:]))
    return (
        "(?:" + ("|".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items()) or "(?!)") + ")"
    )


def _listed(words: str) -> dict[str, int]:
    return {word: int(power) for word, power in (entry.split(":") for entry in words.split())}


def _compact_patterns(locale: "Locale") -> Iterator[tuple[str, int]]:
    """Yield the CLDR's patterns such as `0 million`, each with its power of ten."""
    for length in ("short", "long"):
        for patterns in locale.compact_decimal_formats.get(length, {}).values():
            for size, pattern in patterns.items():
                text = re.sub("['.\u200e\u200f]", "", pattern.pattern.split(";")[0]).replace("\xa0", " ")
                if "0" in text and text.strip("0 "):
                    yield unicodedata.normalize("NFC", text.lower()), len(size) - text.count("0")


def _powers(tag: str | None) -> dict[str, int]:
    """Return a language's magnitude words with their powers of ten.

    A long word is also there without its last letter, which may inflect.
    """
    locale = locale_of(tag)
    powers = {text.strip("0 "): power for text, power in _compact_patterns(locale)} if locale else {}
    powers |= _listed(_BEYOND_CLDR.get(primary(tag) or "", ""))
    return {word[:-1]: power for word, power in powers.items() if len(word.split()[-1]) > 5} | powers


class Notation:
    """How one language writes numbers. Its patterns are for text in lower case.

    Attributes:
        language: the tag without script and region.
        locale: Babel's, or None for a language that is not known.
        decimal: the decimal sign, `.` or `,`; None if it is not known.
        screen: in RE2's syntax, matches at least the texts that have a magnitude word beside digits.
        term: matches digits with their magnitude words, as the groups `before`, `digits` and `after`.
        number: matches a whole number, which may have several terms, as `1億2000万` has.
    """

    def __init__(self, tag: str | None) -> None:
        self.language, self.locale = primary(tag), locale_of(tag)
        self.decimal = self.locale.number_symbols["latn"]["decimal"] if self.locale else None
        self.powers = _listed(_ENGLISH) | _listed(_HAN)
        for language in [tag] if self.locale else _COMMON[::-1]:
            self.powers |= _powers(language)
        stems = [word for word in self.powers if len(word) > 2 and re.match(LETTER, word)]
        short = [word for word in self.powers if len(word) <= 2 and re.match(LETTER, word)]
        unspaced = [word for word in self.powers if not re.match(LETTER, word)]
        self._stem = re.compile(any_of(self.powers))
        word = (
            rf"(?:{any_of(stems)}{LETTER}{{0,6}}(?!{LETTER})|{any_of(short)}(?!{LETTER}|[\d/²³])"
            rf"|(?![千兆][米克瓦卡帕伏焦赫升字]|百分){any_of(unspaced)})"
        )
        self.word = re.compile(word)
        leads = self.locale and any(text.endswith(" 0") for text, _ in _compact_patterns(self.locale))
        before = rf"(?:(?<!{LETTER}){word}\ )?" if leads else ""
        gap = r"[-@+\s\xa0\x{2000}-\x{202f}\x{3000}]{0,5}"
        follows = rf"(?i){gap}(?:[多余餘]|{any_of(stems + unspaced)}|{any_of(short)}(?:[^a-z]|$))"
        self.screen = "[0-9]" if leads else f"[0-9]{follows}"
        after = rf"(?:(?:\ ?[多余餘+]\ ?|\ @-@\ |[-\s]{{0,3}}){word}){{1,3}}"
        self.term = re.compile(rf"(?P<before>{before})(?P<digits>{_DIGITS})(?P<after>(?:{after})?)")
        self.number = re.compile(
            rf"{before}{_DIGITS}(?:{after}(?:\ ?{_DIGITS}{after}){{0,3}}(?:\ ?{_DIGITS})?)?"
        )

    def magnitude(self, word: str) -> Magnitude:
        """Return the magnitude that a match of the pattern `self.word` stands for."""
        stem = self._stem.findall(word)[0]
        sure = len(stem) > 4 or (
            word == stem and (len(stem) > 2 or word in ("bn", "सौ", "सय") or word > "\u3000")
        )
        return Magnitude(self.powers[stem], sure)


notation_of = lru_cache(maxsize=64)(Notation)
