"""The check of the kind `number`: a number that is changed, lost or added."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from cemt.checks.findings import Finding, shortened
from cemt.checks.notation import notation_of
from cemt.checks.number_matching import Unmatched, nearby, unmatched
from cemt.checks.number_words import has_words
from cemt.checks.numerals import Number, Text, Value, folded, plain_values
from cemt.checks.pairs import Pairs
from cemt.checks.registry import Found, register
from cemt.checks.units import may_be_converted

_MOST = 5  # findings for one pair


@register
def number(pairs: Pairs) -> Found:
    """Compare the numbers of each source and its translation by value."""
    has_digits = pairs.source.has(r"\p{Nd}", prose=True) | pairs.target.has(r"\p{Nd}", prose=True)
    for row, source, target in pairs.each(has_digits & ~pairs.source.blank & ~pairs.target.blank, prose=True):
        first, second = notation_of(pairs.source.language), notation_of(pairs.target.language)
        if plain_values(source, first) != plain_values(target, second):
            sides = unmatched(Text(source, folded(source), first), Text(target, folded(target), second))
            findings = sorted(_findings(*sides), key=lambda finding: not finding.critical)
            yield from ((row, finding) for finding in islice(findings, _MOST))


def _digits(value: Value) -> str:
    """A value's digits, without its decimal sign and the zeros at either end."""
    return f"{Decimal(value):f}".replace(".", "").strip("0")


def _one_slip(first: str, second: str) -> bool:
    """Whether one character replaced, added or dropped, or two swapped, make one string the other."""
    if len(first) == len(second):
        differing = [(one, other) for one, other in zip(first, second, strict=True) if one != other]
        return len(differing) < 2 or (len(differing) == 2 and differing[0] == differing[1][::-1])
    short, long = sorted((first, second), key=len)
    return len(long) - len(short) == 1 and any(long[:at] + long[at + 1 :] == short for at in range(len(long)))


def _are_alike(first: Number, second: Number) -> bool:
    """Whether two numbers differ by no more than a slip in one digit, or by a power of ten."""
    if _digits(first.value) == _digits(second.value):
        return True
    return any(
        _one_slip(*(f"{(Decimal(each.value) / 10**power).normalize():f}" for each in (first, second)))
        for power in {first.power, second.power}
    )


def _name(number: Number, side: Unmatched) -> str:
    """The letters that make a number part of a name, such as `CO2`, `COVID-19` or `5G`."""
    text = side.text.given
    found = re.search(
        r"(?:[A-Za-z]+|[A-Z]{2,}-|(?i:covid)\W{1,5})$", text[max(number.start - 10, 0) : number.start]
    )
    found = found or re.match(r"[A-Z](?![A-Za-z])", text[number.end : number.end + 2])
    return found[0].lower() if found and not number.power else ""


def _is_rounded(first: Number, second: Number) -> bool:
    """Whether one number is the other in round millions or the like: `1.2 million` for 1,234,567."""
    short, long = sorted((first, second), key=lambda number: len(_digits(number.value)))
    last_place = Decimal(10) ** Decimal(short.value).normalize().as_tuple().exponent  # type: ignore[operator]
    is_shorter = len(_digits(short.value)) < len(_digits(long.value)) - 1
    return is_shorter and short.power > long.power and abs(short.value - long.value) < last_place


def _lacks_magnitude(bare: Number, side: Unmatched, scaled: Number) -> bool:
    """Whether a number is the other without a magnitude word, and may have one that was not read."""
    if bare.power or _digits(bare.value) != _digits(scaled.value) or scaled.value < bare.value * 1000:
        return False
    has_loose_word = any(word.spelled and word.value >= 1000 for word in side.left)
    is_scaled_elsewhere = any(number.power for number in nearby(side.all, side, side.place(bare)))
    return not has_words(side.text.notation) or has_loose_word or is_scaled_elsewhere


def _is_sure(first: Number, source: Unmatched, second: Number, target: Unmatched, alike: bool) -> bool:
    """Whether two numbers that stand for each other differ for no good reason."""
    return not (
        may_be_converted(first, source.text, second, target.text, alike=alike)
        or _is_rounded(first, second)
        or _lacks_magnitude(first, source, second)
        or _lacks_magnitude(second, target, first)
    )


def _counterparts(source: Unmatched, target: Unmatched) -> Iterator[tuple[float, Number, Number, bool]]:
    """The unmatched numbers that may stand for each other: how unlikely that is, and if they are alike."""
    length = max(len(source.text.given), len(target.text.given))
    firsts, seconds = ([number for number in side.left if not number.vague] for side in (source, target))
    for first in firsts:
        for second in nearby(seconds, target, source.place(first)):
            if first.spelled and second.spelled:
                continue
            alike, spelled = _are_alike(first, second), first.spelled or second.spelled
            distance = abs(source.place(first) - target.place(second)) * length / (100 + length / 10)
            names = _name(first, source), _name(second, target)
            cost = distance + (not alike) + spelled + (bool(names[0]) != bool(names[1]))
            if alike and not spelled and min(first.value, second.value) > 31:
                cost /= 2
            if cost < 1.6:
                yield cost, first, second, alike


def _findings(source: Unmatched, target: Unmatched) -> Iterator[Finding]:
    """The changed numbers, then those that only one side has."""
    if not (source.in_digits or target.in_digits):
        return
    paired: set[Number] = set()
    for _, first, second, alike in sorted(_counterparts(source, target), key=lambda found: found[0]):
        if first not in paired and second not in paired:
            paired |= {first, second}
            quotes = shortened(source.written(first)), shortened(target.written(second))
            message = "The source has {}; the translation has {}.".format(*quotes)
            critical = _is_sure(first, source, second, target, alike)
            yield Finding("number", critical, message, second.start, second.end, first.start, first.end)
    for number in _alone(source, target, paired):
        message = f"The source has {shortened(source.written(number))}; the translation does not."
        yield Finding("number", False, message, source_start=number.start, source_end=number.end)
    for number in _alone(target, source, paired):
        message = f"The translation has {shortened(target.written(number))}; the source does not."
        yield Finding("number", False, message, number.start, number.end)


def _alone(side: Unmatched, other: Unmatched, paired: set[Number]) -> Iterator[Number]:
    """The numbers that the other side lacks, but for repeated ones and those that words often replace."""
    there = {value for number in other.all for value in (number.value, *number.others)}
    least = 2 if has_words(other.text.notation) else 21
    for number in side.in_digits:
        if number not in paired and number.value not in there and not _name(number, side):
            if number.value >= least or number.value % 1:
                yield number
