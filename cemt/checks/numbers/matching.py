"""Setting aside the numbers that a source and its translation share, to leave those that differ."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import zip_longest

from cemt.checks.numbers.numerals import Number, Text, Value, add_context, numerals
from cemt.checks.numbers.words import number_words
from cemt.ops.caching import lazy

_NEAREST = 6  # on either side of a number's place, the candidates for its match


class Unmatched:
    """The numbers of one text.

    Attributes:
        all: those in digits, in order.
        words: the others, once they are needed.
        left: those of both sorts that have no match yet, in order.
        partners: the other side's number for each that has a match, unless both sides have it equally often.
    """

    def __init__(self, text: Text) -> None:
        self.text = text
        self.all = numerals(text)
        self.words: list[Number] = []
        self.left = [number for number in self.all if not number.month]  # Months wait for their names.
        self.partners: dict[Number, Number] = {}

    def place(self, number: Number) -> float:
        """How far through the text a number stands, from 0 to 1."""
        return number.start / len(self.text.folded)

    def written(self, number: Number) -> str:
        return self.text.given[number.start : number.end]

    @lazy
    def values(self) -> set[Value]:
        """Every value that the text may have, once its words are read."""
        return {value for number in self.all + self.words for value in (number.value, *number.others)}

    def drop(self, numbers: set[Number]) -> None:
        self.left = [number for number in self.left if number not in numbers]

    @property
    def in_digits(self) -> list[Number]:
        return [number for number in self.left if not number.spelled]


def nearby(numbers: list[Number], side: Unmatched, place: float) -> list[Number]:
    """The few of a text's numbers, which are in order, that stand nearest to a place from 0 to 1."""
    if len(numbers) <= _NEAREST:
        return numbers
    middle = bisect_left(numbers, place, key=side.place)
    return numbers[max(middle - _NEAREST, 0) : middle + _NEAREST]


def _match_counts(source: Unmatched, target: Unmatched) -> None:
    """Drop the values that both sides have equally often."""
    surplus: dict[Value, int] = {}
    for side, step in ((source, 1), (target, -1)):
        for number in side.left:
            surplus[number.value] = surplus.get(number.value, 0) + step
    for side in (source, target):
        side.left = [number for number in side.left if surplus[number.value]]


def _may_match(first: Number, second: Number, value: Value) -> bool:
    """Whether two numbers are the same, given a value that both may have."""
    if (first.morning or second.morning) and abs(first.value - second.value) == 12:
        return False
    return value in (first.value, second.value) or value >= 10_000


def _match(source: Unmatched, target: Unmatched, *, loosely: bool) -> None:
    """Drop the pairs with one value, nearest first. `loosely`, one of the two may be read in another way."""
    if not (source.left and target.left):
        return
    by_value: dict[Value, list[Number]] = {}
    for second in target.left:
        for value in {second.value, *second.others} if loosely else (second.value,):
            by_value.setdefault(value, []).append(second)
    candidates = []
    for first in source.left:
        place = source.place(first)
        for value in {first.value, *first.others} if loosely else (first.value,):
            for second in nearby(by_value.get(value, []), target, place):
                if _may_match(first, second, value):
                    cost = abs(place - target.place(second)) + (first.value != second.value) / 4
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
    """Whether a number's parts are as likely to be numbers as it is: `3 , 2019`, or the time `3.30 pm`."""
    written, last = side.written(number), number.parts[-1]
    is_spaced = (
        " " in written[: last.start - number.start] or "，" in written
    ) and last.end - last.start != 3
    return is_spaced or bool(number.parts[0].others and not number.power and last.end - last.start == 2)


def _split(side: Unmatched, other: Unmatched) -> list[Number]:
    """What is left of a side, with the parts in place of each number whose parts the other side has."""
    if not any(number.parts for number in side.left):
        return side.left
    there = {value for number in other.left for value in (number.value, *number.others)}
    apart = [number for number in other.left if number.parts and re.search(r" |\b0\d", other.written(number))]
    in_parts = {part.value for number in other.left for part in number.parts}
    there |= {part.value for number in apart for part in number.parts if part.value}
    left: list[Number] = []
    for number in side.left:
        parts = [part for part in number.parts if part.value] if number.value < 2400 else list(number.parts)
        found = [not there.isdisjoint((part.value, *part.others)) for part in parts]
        if parts and _is_loose(number, side):
            is_split = all(found) or (
                " " in side.written(number) and (any(found) or parts[0].value in in_parts)
            )
        else:
            is_split = len(parts) > 1 and all(found)
        left += parts if is_split else [number]
    return left


def _runs(side: Unmatched) -> Iterator[tuple[str, list[Number]]]:
    """The digits of each run of unmatched numbers that only signs part, as in a telephone number."""
    numbers, text = side.in_digits, side.text.folded
    for at in range(len(numbers)):
        digits = ""
        for count, number in enumerate(run := numbers[at : at + 6], 1):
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
    """Both sides, each left with the numbers that the other does not have in any form."""
    sides = source, target = Unmatched(source_text), Unmatched(target_text)
    _match_counts(source, target)
    _match(source, target, loosely=False)
    for side in sides:
        left = set(side.left)
        for number, following in zip_longest(side.all, side.all[1:]):
            if number in left or following in left:
                add_context(number, following, side.text.folded)
    _match(source, target, loosely=True)
    if source.left or target.left or any(number.month for number in source.all + target.all):
        for side in sides:
            side.words = number_words(side.text, side.all)
            side.left += [number for number in side.all if number.month]
            side.left = sorted(side.left + side.words, key=lambda number: number.start)
        _match(source, target, loosely=True)
    if source.in_digits and target.in_digits:
        _match_regrouped(source, target)
    if any(number.parts for number in source.left + target.left):
        source.left, target.left = _split(source, target), _split(target, source)
        _match(source, target, loosely=True)
    return sides
