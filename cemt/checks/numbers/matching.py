"""Setting aside the numbers that a source and its translation share, to leave those that differ."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import zip_longest

from cemt.checks.numbers.numerals import Number, Text, Value, add_context, numerals
from cemt.checks.numbers.words import number_words
from cemt.ops.caching import cached_attribute

_NEAREST = 6  # on either side of a number's position, the candidates for its match


class Unmatched:
    """The numbers of one text, and which of them have no match in the other text yet.

    Attributes:
        numerals: the numbers in digits, in order.
        words: the numbers in words, which are read only if they are needed.
        remaining: those of both sorts that have no match yet, in order.
        partners: the other side's number for each that has a match, unless both sides have it equally often.
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        self.numerals = numerals(text)
        self.words: list[Number] = []
        self.remaining = [
            number for number in self.numerals if not number.month
        ]  # Months wait for their names.
        self.partners: dict[Number, Number] = {}

    def position(self, number: Number) -> float:
        """Return how far through the text a number stands, from 0 to 1."""
        return number.start / len(self.text.folded)

    def written(self, number: Number) -> str:
        """Return a number as the text has it."""
        return self.text.original[number.start : number.end]

    @cached_attribute
    def values(self) -> set[Value]:
        """Every value that the text may have, once its words are read."""
        return {value for number in self.numerals + self.words for value in (number.value, *number.others)}

    def drop(self, numbers: set[Number]) -> None:
        """Take these numbers out of those that remain to be matched."""
        self.remaining = [number for number in self.remaining if number not in numbers]

    @property
    def in_digits(self) -> list[Number]:
        """The remaining numbers that are written in digits."""
        return [number for number in self.remaining if not number.spelled]


def nearby(numbers: list[Number], side: Unmatched, position: float) -> list[Number]:
    """Return the few of a text's numbers, which are in order, that are nearest to a position from 0 to 1."""
    if len(numbers) <= _NEAREST:
        return numbers
    middle = bisect_left(numbers, position, key=side.position)
    return numbers[max(middle - _NEAREST, 0) : middle + _NEAREST]


def _match_counts(source: Unmatched, target: Unmatched) -> None:
    """Drop the values that both sides have equally often."""
    surplus: dict[Value, int] = {}
    for side, step in ((source, 1), (target, -1)):
        for number in side.remaining:
            surplus[number.value] = surplus.get(number.value, 0) + step
    for side in (source, target):
        side.remaining = [number for number in side.remaining if surplus[number.value]]


def _may_match(first: Number, second: Number, value: Value) -> bool:
    """Return whether two numbers are the same, given a value that both may have."""
    if (first.morning or second.morning) and abs(first.value - second.value) == 12:
        return False
    return value in (first.value, second.value) or value >= 10_000


def _match(source: Unmatched, target: Unmatched, *, loosely: bool) -> None:
    """Drop the pairs with one value, nearest first. `loosely`, one of the two may be read in another way."""
    if not (source.remaining and target.remaining):
        return
    by_value: dict[Value, list[Number]] = {}
    for second in target.remaining:
        for value in {second.value, *second.others} if loosely else (second.value,):
            by_value.setdefault(value, []).append(second)
    candidates = []
    for first in source.remaining:
        position = source.position(first)
        for value in {first.value, *first.others} if loosely else (first.value,):
            for second in nearby(by_value.get(value, []), target, position):
                if _may_match(first, second, value):
                    cost = abs(position - target.position(second)) + (first.value != second.value) / 4
                    cost += first.month != second.month
                    candidates.append((cost, first, second))
    matched: set[Number] = set()
    for _, first, second in sorted(candidates, key=lambda candidate: candidate[0]):
        if first not in matched and second not in matched:
            matched.update((first, second))
            source.partners[first], target.partners[second] = second, first
    source.drop(matched)
    target.drop(matched)


def _is_loose(number: Number, side: Unmatched) -> bool:
    """Return whether a number may as well be two numbers: `3 , 2019`, or the time `3.30 pm`."""
    written = side.written(number)
    last = number.parts[-1]
    is_spaced = (
        " " in written[: last.start - number.start] or "，" in written
    ) and last.end - last.start != 3
    return is_spaced or bool(number.parts[0].others and not number.power and last.end - last.start == 2)


def _split(side: Unmatched, other: Unmatched) -> list[Number]:
    """Return a side's remaining numbers, with each replaced by its parts if the other side has those."""
    if not any(number.parts for number in side.remaining):
        return side.remaining
    other_values = {value for number in other.remaining for value in (number.value, *number.others)}
    apart = [
        number for number in other.remaining if number.parts and re.search(r" |\b0\d", other.written(number))
    ]
    in_parts = {part.value for number in other.remaining for part in number.parts}
    other_values |= {part.value for number in apart for part in number.parts if part.value}
    remaining: list[Number] = []
    for number in side.remaining:
        parts = [part for part in number.parts if part.value] if number.value < 2400 else list(number.parts)
        is_present = [not other_values.isdisjoint((part.value, *part.others)) for part in parts]
        if parts and _is_loose(number, side):
            is_split = all(is_present) or (
                " " in side.written(number) and (any(is_present) or parts[0].value in in_parts)
            )
        else:
            is_split = len(parts) > 1 and all(is_present)
        remaining += parts if is_split else [number]
    return remaining


def _runs(side: Unmatched) -> Iterator[tuple[str, list[Number]]]:
    """Yield the digits of each run of unmatched numbers separated only by signs, as in a telephone number."""
    numbers = side.in_digits
    text = side.text.folded
    for start in range(len(numbers)):
        digits = ""
        for count, number in enumerate(run := numbers[start : start + 6], 1):
            gap = text[run[count - 2].end : number.start][:6] if count > 1 else ""
            if len(gap) > 5 or gap.strip(" \xa0-–‑./()@") or number.power:
                break
            digits += "".join(str(int(sign)) for sign in side.written(number) if sign.isdecimal())
            yield digits, run[:count]


def _match_regrouped(source: Unmatched, target: Unmatched) -> None:
    """Drop the runs that have the same digits in other groups, such as `555-0142` and `55 50 142`."""
    runs = {digits: run for digits, run in _runs(target) if len(digits) > 2}
    matched: set[Number] = set()
    for side_run, other in [(run, runs[digits]) for digits, run in _runs(source) if digits in runs]:
        if len(side_run) + len(other) > 2 or len(other[0].parts) > 2 or len(side_run[0].parts) > 2:
            matched.update(side_run + other)
    source.drop(matched)
    target.drop(matched)


def unmatched(source_text: Text, target_text: Text) -> tuple[Unmatched, Unmatched]:
    """Match the numbers of two texts, and return both sides, left with those the other has in no form."""
    sides = source, target = Unmatched(source_text), Unmatched(target_text)
    _match_counts(source, target)
    _match(source, target, loosely=False)
    for side in sides:
        remaining = set(side.remaining)
        for number, following in zip_longest(side.numerals, side.numerals[1:]):
            if number in remaining or following in remaining:
                add_context(number, following, side.text.folded)
    _match(source, target, loosely=True)
    if (
        source.remaining
        or target.remaining
        or any(number.month for number in source.numerals + target.numerals)
    ):
        for side in sides:
            side.words = number_words(side.text, side.numerals)
            side.remaining += [number for number in side.numerals if number.month]
            side.remaining = sorted(side.remaining + side.words, key=lambda number: number.start)
        _match(source, target, loosely=True)
    if source.in_digits and target.in_digits:
        _match_regrouped(source, target)
    if any(number.parts for number in source.remaining + target.remaining):
        source.remaining, target.remaining = _split(source, target), _split(target, source)
        _match(source, target, loosely=True)
    return sides
