"""Pairing a number that only the source has with the one that the translation has in its place."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from cemt.checks.numbers.matching import Unmatched, nearby
from cemt.checks.numbers.numerals import Number, Value
from cemt.checks.numbers.units import may_be_converted
from cemt.checks.numbers.words import has_words

_MAX_DOUBT = 1.7  # set, like the weights in `_doubt`, on good translations with planted errors
_PART_OF_AN_HOUR = (
    r"(?:\b(?:halb|viertel(?: vor)?|half(?: past)?|(?:quarter|five|ten|twenty) to"
    r"|půl|čtvrtě? na|пів на|пол(?:овин\w)?|hálf|korter í)|पौने)\W{1,2}$"
)


class Change(NamedTuple):
    """A number of the source, what the translation has for it, and whether that is surely wrong."""

    source: Number
    target: Number
    critical: bool


def digits_of(value: Value) -> str:
    """Return a value's digits, without its decimal sign and the zeros at either end."""
    return f"{Decimal(value):f}".replace(".", "").strip("0")


def _one_slip(first: str, second: str) -> bool:
    """Return whether two strings differ by one replaced, added or dropped character, or by one swap."""
    if len(first) == len(second):
        differing = [(one, other) for one, other in zip(first, second, strict=True) if one != other]
        return len(differing) < 2 or (len(differing) == 2 and differing[0] == differing[1][::-1])
    short, long = sorted((first, second), key=len)
    return len(long) - len(short) == 1 and any(
        long[:index] + long[index + 1 :] == short for index in range(len(long))
    )


def _are_alike(first: Number, source: Unmatched, second: Number, target: Unmatched) -> bool:
    """Return whether two numbers differ by no more than a slip in one digit, or by a power of ten."""
    if digits_of(first.value) == digits_of(second.value):
        return True
    written = [re.sub(r"\D", "", text) for text in (source.written(first), target.written(second))]
    return (all(written) and first.power == second.power and _one_slip(*written)) or any(
        _one_slip(*(f"{(Decimal(number.value) / 10**power).normalize():f}" for number in (first, second)))
        for power in {first.power, second.power}
    )


def role_of(number: Number, side: Unmatched) -> str:
    """Return `month`, `minutes`, `name` (as for `CO2` or `5G`), or an empty string for an ordinary amount."""
    text = side.text.original
    before, after = text[max(number.start - 10, 0) : number.start], text[number.end : number.end + 4]
    if number.month:
        return "month"
    if number.spelled or number.power:
        return ""
    if re.search(r"\d ?[:：h] ?$", before) and number.end - number.start == 2:
        return "minutes"
    is_named = re.search(r"(?:[A-Za-z]|[A-Z]{2}-|(?i:covid)\W{1,5})$", before) or re.match(r"[A-Z]\b", after)
    return "name" if is_named else ""


def _is_rounded(exact: Number, rounded: Number) -> bool:
    """Return whether a number is given in round millions or the like: 1,234,567 as `1.2 million`."""
    last_place = Decimal(rounded.value) / Decimal(digits_of(rounded.value) or 1)
    is_shorter = len(digits_of(rounded.value)) < len(digits_of(exact.value)) - 1
    return (
        is_shorter and rounded.power > exact.power and -last_place < rounded.value - exact.value < last_place
    )


def _is_partly_spelled(number: Number, side: Unmatched, counterpart: Number) -> bool:
    """Return whether words before a number explain the difference: `a million and 500,000`, or `halb 8`."""
    before = side.text.folded[max(number.start - 18, 0) : number.start]
    if max(number.value, counterpart.value) < 60 and re.search(_PART_OF_AN_HOUR, before):
        return True
    words = [
        word for word in nearby(side.words, side, side.position(number)) if 0 <= number.start - word.end < 7
    ]
    return any(word.value >= 100 and word.value + number.value == counterpart.value for word in words)


def _is_followed_by(pattern: str, number: Number, side: Unmatched) -> bool:
    return bool(re.compile(pattern).match(side.text.folded, number.end))


def _lacks_magnitude(bare: Number, side: Unmatched, scaled: Number) -> bool:
    """Return whether a number is the other without a magnitude word, and may have one that was not read."""
    if bare.power or bare.spelled or scaled.value < bare.value * 1000:
        return False
    if digits_of(bare.value) != digits_of(scaled.value):
        return False
    has_loose_word = any(word.spelled and word.value >= 1000 for word in side.remaining)
    is_scaled_elsewhere = any(number.power for number in nearby(side.numerals, side, side.position(bare)))
    has_loose_word = has_loose_word or _is_followed_by("k/", bare, side)  # `5k/day`
    return not has_words(side.text.notation) or has_loose_word or is_scaled_elsewhere


def _is_sure(first: Number, source: Unmatched, second: Number, target: Unmatched, alike: bool) -> bool:
    """Return whether two numbers that stand for each other differ for no good reason."""
    return not (
        may_be_converted(first, source.text, second, target.text, alike=alike)
        or _is_rounded(first, second)
        or (first.spelled and _is_followed_by(r"\s?[%％]", second, target))  # `four in ten` as 40%
        or (second.spelled and _is_followed_by(r"\s?[%％]", first, source))
        or _is_partly_spelled(first, source, second)
        or _is_partly_spelled(second, target, first)
        or _lacks_magnitude(first, source, second)
        or _lacks_magnitude(second, target, first)
    )


def _distance(first: Number, source: Unmatched, second: Number, target: Unmatched) -> float:
    """Return how far apart two numbers stand, on a scale where translation seldom moves a word by over 1."""
    length = max(len(source.text.original), len(target.text.original))
    return abs(source.position(first) - target.position(second)) * length / (120 + length / 8)


def _likeliest(number: Number, side: Unmatched, counterpart: Number, other: Unmatched) -> Number:
    """Return which of several equal numbers stands for `counterpart`, if the others keep their order."""

    def cost(twin: Number) -> float:
        moved = (side.position(twin) - other.position(counterpart)) ** 2
        if twin is number:
            return moved
        position = other.position(side.partners[twin])
        return moved + (side.position(number) - position) ** 2 - (side.position(twin) - position) ** 2

    near = nearby(side.numerals, side, side.position(number))
    return min(
        [number, *(twin for twin in near if twin.value == number.value and twin in side.partners)], key=cost
    )


def _doubt(first: Number, source: Unmatched, second: Number, target: Unmatched, alike: bool) -> float:
    """Return a cost for how unlikely it is that one number was meant for the other."""
    doubt = _distance(first, source, second, target) + 0.6 * (not alike)
    if first.spelled or second.spelled:
        doubt += 0.8 + 0.4 * (not alike and min(first.value, second.value) <= 12)
    elif alike and min(first.value, second.value) > 31:
        doubt /= 2 if min(first.value, second.value) < 10_000 else 4
    roles = {role_of(first, source), role_of(second, target)}
    if len(roles) > 1:
        is_bound = any(number.month and number.spelled for number in (first, second))
        is_bound = is_bound or ("minutes" in roles and not first.value * second.value)
        is_bound = is_bound or ("name" in roles and 19 in (first.value, second.value))  # COVID-19
        doubt += 2 if is_bound else 0.7
    is_repeated = first.value in target.values or second.value in source.values
    return doubt + 0.5 * (is_repeated and not alike)


def _candidates(side: Unmatched) -> list[Number]:
    """Return the unmatched numbers, and those whose only match is a word that may be there by chance."""
    weak = [number for number, partner in side.partners.items() if partner.spelled and not number.spelled]
    return sorted([number for number in side.remaining if not number.vague] + weak, key=side.position)


def _doubt_of_word(number: Number, side: Unmatched, other: Unmatched) -> float:
    """Return the cost of undoing a number's match with a word, or 0 if it has no such match."""
    if (word := side.partners.get(number)) is None:
        return 0
    return max((0.8 if word.vague else 1.3) - _distance(number, side, word, other), 0.3)


def _counterparts(source: Unmatched, target: Unmatched) -> Iterator[tuple[float, Number, Number, bool]]:
    """Yield (doubt, source number, target number, alike) for numbers that may stand for each other."""
    seconds = _candidates(target)
    lost = [number for number in source.in_digits if number.value not in target.values]
    added = [number for number in target.in_digits if number.value not in source.values]
    for first in _candidates(source):
        for second in nearby(seconds, target, source.position(first)):
            matched = (first in source.partners) + (second in target.partners)
            if matched + first.spelled + second.spelled > 1 or first.value == second.value:
                continue
            alike = _are_alike(first, source, second, target)
            if matched and not (alike and role_of(first, source) == role_of(second, target)):
                continue
            twins = _likeliest(first, source, second, target), _likeliest(second, target, first, source)
            doubt = _doubt(twins[0], source, twins[1], target, alike)
            doubt *= 0.7 if (lost, added) == ([first], [second]) else 1  # Nothing else could stand for them.
            doubt += _doubt_of_word(first, source, target) + _doubt_of_word(second, target, source)
            if doubt < _MAX_DOUBT:
                yield doubt, first, second, alike


def changes(source: Unmatched, target: Unmatched) -> list[Change]:
    """Return the changed numbers, likeliest first, and drop them from both sides' unmatched numbers."""
    result = []
    paired: set[Number] = set()
    for _, first, second, alike in sorted(_counterparts(source, target), key=lambda candidate: candidate[0]):
        if first not in paired and second not in paired:
            paired |= {first, second}
            twins = _likeliest(first, source, second, target), _likeliest(second, target, first, source)
            paired.update(twins)
            result.append(Change(*twins, _is_sure(twins[0], source, twins[1], target, alike)))
    source.drop(paired)
    target.drop(paired)
    return result
