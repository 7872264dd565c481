"""Reading the numbers that a text has in digits, with every value that each may stand for."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cemt.checks.numbers.notation import Notation

Value = int | Decimal

_SIGNS = str.maketrans("．，٫٬’\xa0\u2009\u202f", ".,·''   ")
_FRACTIONS = {"¼": "0.25", "½": "0.5", "¾": "0.75", "1/4": "0.25", "1/2": "0.5", "3/4": "0.75"}
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "明治": 1867, "民国": 1911, "民國": 1911}
_CLOCK = (
    r"[:：]\s?\d\d|\s{0,2}(?:[ap]\s?\.?\s?m\b|h(?:rs?|s|od|odin\w*|oras?|eures?)?(?![a-z])|uhr|o\W{1,7}clock|uur|[点點時时시]|час|ч\b|год|बजे"
    r"|gmt|utc|bst|ces?t|[ecmp][sd]?t\b)"
)
_CLOCK_BEFORE = r"(?:\b(?:kl|klo|kell|klukkan|godz|ora|orele|ore|las|às|saat|pukul|um|at)\W{1,3}|الساعة\s)$"
_RANGE = r"\W{0,3}(?:[^\W\d]{1,5}\W{1,3}){0,3}[^\W\d]{0,4}"


@dataclass(slots=True, eq=False)
class Number:
    """A number at `text[start:end]`.

    Attributes:
        value: its likeliest value.
        others: what else it may stand for: `3 pm` for 15, `1980s` for 80.
        parts: the numbers that it may be instead: `3.5` may be a day and a month.
        power: that of its magnitude words: 6 for `2.5 million`.
        spelled: whether it is in words. Such a one is `vague` if it may well be no number: `one`, `seconds`.
        month: whether it is a month: its name, or `5月`.
        morning: whether it is an hour before noon, so that it is not the same hour of the evening.
    """

    start: int
    end: int
    value: Value
    others: tuple[Value, ...] = ()
    parts: tuple["Number", ...] = ()
    power: int = 0
    spelled: bool = False
    vague: bool = False
    month: bool = False
    morning: bool = False

    def moved(self, by: int) -> "Number":
        """Return a copy that stands `by` characters later."""
        parts = self.parts and tuple(part.moved(by) for part in self.parts)
        return Number(self.start + by, self.end + by, self.value, self.others, parts, self.power)


class Text(NamedTuple):
    """One side of a pair: its prose, that prose after `folded`, and its language's notation."""

    original: str
    folded: str
    notation: Notation


def folded(text: str) -> str:
    """Return the text in lower case and NFC, without character references and bidi marks. Offsets stay."""
    text = text.replace("İ", "i").lower()
    if "#" in text:
        text = re.sub(r"& ?# ?\w{1,7} ?;", lambda match: " " * len(match[0]), text)
    if text.isascii():
        return text
    if not unicodedata.is_normalized("NFC", text):
        text = re.sub(r"[^\s\d]{1,40}", _composed, text)
    return re.sub("[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069]", " ", text)


def _composed(word: re.Match[str]) -> str:
    composed = unicodedata.normalize("NFC", word[0])
    return composed.ljust(len(word[0])) if len(composed) <= len(word[0]) else word[0]


def _is_grouped(runs: list[str], signs: list[str]) -> bool:
    """Return whether digits are in groups of thousands, or in India's groups of lakhs and crores."""
    sizes = {len(run) for run in runs[1:-1]}
    fits = sizes <= {3} or (sizes <= {2, 3} and signs[0] == "," and len(runs[0]) < 3)
    return fits and len(set(signs)) == 1 and len(runs[-1]) == 3 and int(runs[0]) > 0 and signs[0] != "·"


def _values(digits: str, decimal: str | None) -> tuple[Value, ...]:
    """Return what digits with signs between them may mean, likeliest first. For a date, nothing."""
    if digits.isdecimal():
        return (int(digits),)
    if fraction := re.search(r" ?([¼½¾]|\d/\d)$", digits):
        integers = _values(digits[: fraction.start()], decimal)
        return tuple(integer + Decimal(_FRACTIONS[fraction[1]]) for integer in integers)
    runs = re.findall(r"\d+", digits)
    signs = [sign.strip(" @") or " " for sign in re.findall(r"\D+", digits.translate(_SIGNS))]
    integer = int("".join(runs))
    fractional = Decimal(f"{''.join(runs[:-1])}.{runs[-1]}")
    if not _is_grouped(runs, signs):
        has_point = len(runs) == 2 or (signs[-1] not in signs[:-1] and _is_grouped(runs[:-1], signs[:-1]))
        return (fractional,) if has_point else ()
    if len(runs) > 2 or signs[0] in " '":
        return (integer,)
    if signs[0] != decimal and len(runs[0]) < 4:
        return (integer,) if decimal == "." else (integer, fractional)
    # Many write `1,250` in the English way, whatever their language. Few write `3.142` for thousands.
    return (fractional,) if decimal == "." == signs[0] and integer % 100 else (fractional, integer)


def _term(match: re.Match[str], notation: Notation) -> list[Number]:
    """Return the number that some digits and their magnitude words make, or several if they are not one."""
    start, end = match.span("digits")
    values = _values(match["digits"], notation.decimal)
    runs = [
        Number(start + run.start(), start + run.end(), int(run[0]))
        for run in re.finditer(r"\d+", match["digits"])
    ]
    if not values:
        return runs
    words = [
        notation.magnitude(word) for word in notation.word.findall(f"{match['before']} {match['after']}")
    ]
    power = sum(word.power for word in words if word.sure)
    powers = (
        {0, power, sum(word.power for word in words)} if not all(word.sure for word in words) else {power}
    )
    if match["after"].strip() in ("兆", "千", "百", "만", "조", "천", "mil", "mill", "grand"):
        powers |= {0, 6} if notation.locale else {0, 3, 6}
    if notation.locale is None and power in (9, 12):
        powers |= {9, 12}  # A billion is either.
    first, *others = dict.fromkeys(value * 10**exponent for exponent in (power, *powers) for value in values)
    if len(runs) > 1 and power:  # `in 2019, 5 million`
        runs[-1] = Number(runs[-1].start, match.end(), runs[-1].value * 10**power, power=power)
    span = match.span() if power else (start, end)
    return [Number(*span, first, tuple(others), tuple(runs) if len(runs) > 1 else (), power)]


@lru_cache(maxsize=1 << 14)
def _read(written: str, notation: Notation) -> tuple[Number, ...]:
    """Return the numbers in a match of `Notation.number`: one, unless its terms do not add up."""
    terms = [term for match in notation.term.finditer(written) for term in _term(match, notation)]
    total = terms[0].value
    for last, term in pairwise(terms):
        if last.power and term.value < 10**last.power:  # 1億2000万
            total += term.value
        elif 0 < last.power < term.power and last is terms[0] and term.power in (4, 8):  # 2千500万
            total = total * 10**term.power + term.value
        else:
            return tuple(terms)
    if len(terms) == 1:
        return tuple(terms)
    clipped = total + terms[-1].value * (10 ** (terms[-2].power - 1) - 1)  # 1万5 is 15,000.
    return (Number(terms[0].start, terms[-1].end, total, (clipped,), tuple(terms), terms[0].power),)


@lru_cache(maxsize=8)  # The hypotheses of a list share their source.
def plain_values(text: str, notation: Notation) -> tuple[Value, ...]:
    """Return the sorted likeliest values of the numbers in digits of a text in lower case."""
    matches = notation.number.findall(text)
    return tuple(sorted([number.value for written in matches for number in _read(written, notation)]))


def numerals(text: Text) -> list[Number]:
    """Return the numbers that a text has in digits, in order."""
    matches = text.notation.number.finditer(text.folded)
    numbers = [number.moved(match.start()) for match in matches for number in _read(match[0], text.notation)]
    for number in numbers:
        number.month = text.folded[number.end : number.end + 4].lstrip()[:1] in ("月", "월")
    return _with_decades(numbers, text.folded) if "世" in text.folded else numbers


def _with_decades(numbers: list[Number], text: str) -> list[Number]:
    """Join each century with its decade: 20世纪80年代 is 1980. In 20世纪八十年代 the century is dropped."""
    numbers = [
        number for number in numbers if not re.match(r"世[纪紀].{1,2}十年", text[number.end : number.end + 6])
    ]
    joined = numbers[:1]
    for last, number in pairwise(numbers):
        if text[last.end : number.start].strip() in ("世纪", "世紀") and number.value < 100:
            year = (last.value - 1) * 100 + number.value
            joined[-1] = Number(last.start, number.end, year, (number.value,), (last, number))
        else:
            joined.append(number)
    return joined


@lru_cache(maxsize=1)
def _contexts() -> tuple[re.Pattern[str], ...]:
    return tuple(map(re.compile, (_CLOCK, _CLOCK_BEFORE, _RANGE)))


def _hours(hour: Value) -> tuple[Value, ...]:
    """Return an hour's values on the other clock, of 12 or 24 hours."""
    if hour in (0, 12, 24):
        return 0, 12, 24
    return (hour + 12,) if hour < 12 else (hour - 12,) if hour < 24 else (hour - 24,) if hour < 30 else ()


def _add_clock(number: Number, after: str) -> None:
    """Let a time be read on either clock, and `1530` or `15.30` as an hour and its minutes."""
    if not number.parts and number.end - number.start == 4 and number.value % 100 < 60:
        middle = number.end - 2
        hour, minutes = divmod(number.value, 100)
        number.parts = Number(number.start, middle, hour), Number(middle, number.end, minutes)
    first = number.parts[0] if number.parts else number
    first.others += _hours(first.value)
    first.morning = 0 < first.value < 12 and bool(re.match(r"(?:[:.]\d\d)?\s?a\.?m\b", after))
    if number.parts:
        number.others += tuple(hour + number.value % 1 for hour in first.others)


def shares(value: Value, after: str) -> tuple[Value, ...]:
    """Return a share's other values, given the text after it: 八折 is 20% off, and 3割 is 30%."""
    sign = after.lstrip()[:1]
    if sign == "折":
        paid = value * 10 if value < 10 else value
        return paid, 100 - paid
    return (value * 10,) if sign in ("成", "割") else ()


def _years(value: Value, before: str, after: str) -> tuple[Value, ...]:
    """Return a year's other values: its short form, its century, or an era's common year."""
    if era := _ERAS.get(before.rstrip()[-2:]):
        return (value + era,)
    if not 1000 <= value < 2200:
        return ()
    is_century = value % 100 == 0 and re.match(r"\W{0,2}(?:s\b|er|luk|luv|tal|年代)", after)
    return (value // 100, value // 100 + 1, 0) if is_century else (value % 100,) if value % 100 else ()


def add_context(number: Number, following: Number | None, text: str) -> None:
    """Add the values that a number may have by the words around it, and by the number that follows."""
    clock, clock_before, between = _contexts()
    before, after = text[max(number.start - 10, 0) : number.start], text[number.end : number.end + 16]
    if before.endswith(".") and not number.parts:  # `.45`
        number.others += (Decimal(number.value).scaleb(number.start - number.end),)
    if not number.power:
        is_time = clock.match(after)
        number.others += () if is_time else shares(number.value, after) + _years(number.value, before, after)
        has_minutes = number.value < 25 and len(number.parts) == 2 and number.end - number.parts[1].start == 2
        if number.value < 2400 and (has_minutes or is_time or clock_before.search(before)):
            _add_clock(number, after)
    if (
        following
        and following.start - number.end < 20
        and between.fullmatch(text, number.end, following.start)
    ):
        if following.power and not number.power:  # `5 to 6 million`
            number.others += (number.value * 10**following.power,)
        elif number.power and not following.power:  # `5 million to 6`
            following.others += (following.value * 10**number.power,)
        elif following.start - number.end < 4 and following.value < 100 < number.value:  # `1914-18`
            size = 10 ** (following.end - following.start)
            following.others += (number.value - number.value % size + following.value,)
        elif number.value <= 24:  # `3-5 pm`
            tail = text[following.end : following.end + 16]
            number.others += _hours(number.value) if clock.match(tail) else shares(number.value, tail)
