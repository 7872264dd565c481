"""The check of the kind `number`: a number that is changed, lost or added.

Three steps, each slower and for fewer pairs: array operations pass over the pairs that have the same digits,
a regular expression over those that plainly have the same values, and the rest are read in full.
"""

from collections.abc import Iterator

import numpy as np

from cemt.checks.findings import Finding, shortened
from cemt.checks.numbers.changes import changes, digits_of, role_of
from cemt.checks.numbers.matching import Unmatched, unmatched
from cemt.checks.numbers.notation import Notation, notation_of
from cemt.checks.numbers.numerals import Number, Text, folded, plain_values
from cemt.checks.numbers.signs import changed_signs
from cemt.checks.numbers.units import unit_of
from cemt.checks.numbers.words import has_words, word_for
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin
from cemt.files.strings import bytes_of
from cemt.ops.hashing import GOLDEN

_MOST = 5  # findings for one pair
_OTHER_DIGITS = r"[^\P{Nd}0-9]|[¼½¾]"


@builtin
def number(pairs: Pairs) -> RowFindings:
    """Compare the numbers of each source and its translation by value."""
    if not any(side.has(r"[\p{Nd}¼½¾]").any() for side in (pairs.source, pairs.target)):
        return  # Loading a notation takes longer than checking a few sentences.
    first, second = notation_of(pairs.source.language), notation_of(pairs.target.language)
    suspects = _fingerprints(pairs.source, first) != _fingerprints(pairs.target, second)
    for side, notation in ((pairs.source, first), (pairs.target, second)):
        suspects |= side.has(f"{_OTHER_DIGITS}|{notation.screen}", prose=True)
    for row, source, target in pairs.each(suspects & ~pairs.source.blank & ~pairs.target.blank, prose=True):
        if not _plainly_agree(source.lower(), first, target.lower(), second):
            sides = unmatched(Text(source, folded(source), first), Text(target, folded(target), second))
            findings = sorted(_findings(*sides), key=lambda finding: not finding.critical)
            yield from ((row, finding) for finding in findings[:_MOST])
    yield from changed_signs(pairs)


def _fingerprints(side: Side, notation: Notation) -> np.ndarray:
    """For each pair, a hash of the side's numbers in ASCII digits. Their order does not count."""
    data, offsets = bytes_of(side.prose)
    places = np.flatnonzero(data - np.uint8(ord("0")) < 10)
    rows = np.searchsorted(offsets, places, side="right") - 1
    gaps = np.where(np.diff(rows, prepend=-1) == 0, np.diff(places, prepend=0), 0)
    signs = np.where(gaps == 2, data[places - 1], 0)
    has_sign = (signs == ord(".")) | (signs == ord(","))
    begins = (gaps != 1) & ~has_sign
    starts = np.flatnonzero(begins)
    ranks = np.arange(len(places)) - starts[np.cumsum(begins) - 1]
    symbols = data[places] + 10 * has_sign + 10 * (signs == ord(notation.decimal or "."))
    numbers = np.add.reduceat(_mixed(symbols + 256 * ranks), starts)
    sums = np.zeros(len(side.texts), np.uint64)
    np.add.at(sums, rows[starts], _mixed(numbers))
    return sums[side.text_of]


def _mixed(keys: np.ndarray) -> np.ndarray:
    """A hash of each key, such that sums of different hashes differ."""
    keys = keys.astype(np.uint64) * GOLDEN
    return (keys ^ keys >> np.uint64(29)) * GOLDEN


def _plainly_agree(source: str, first: Notation, target: str, second: Notation) -> bool:
    """Whether two texts have the same values, but for a few that one of them has as words or months."""
    few, many = plain_values(source, first), plain_values(target, second)
    if not 0 < abs(len(few) - len(many)) < 5:
        return few == many
    text, notation = (source, first) if len(few) < len(many) else (target, second)
    few, many = sorted((few, many), key=len)
    surplus = list(many)
    for value in few:
        if value not in surplus:
            return False
        surplus.remove(value)
    return all(value <= 20 and word_for(value, notation).search(text) for value in surplus)


def _findings(source: Unmatched, target: Unmatched) -> Iterator[Finding]:
    """The changed numbers, then those that only one side has."""
    if not (source.in_digits or target.in_digits):
        return
    for first, second, critical in changes(source, target):
        quotes = shortened(source.written(first)), shortened(target.written(second))
        message = "The source has {}; the translation has {}.".format(*quotes)
        message += "" if critical else " It may be converted or rounded."
        yield Finding("number", critical, message, second.start, second.end, first.start, first.end)
    for lost, critical in _alone(source, target):
        message = f"The source has {shortened(source.written(lost))}; the translation does not."
        yield Finding("number", critical, message, source_start=lost.start, source_end=lost.end)
    for added, critical in _alone(target, source):
        message = f"The translation has {shortened(target.written(added))}; the source does not."
        yield Finding("number", critical, message, added.start, added.end)


def _alone(side: Unmatched, other: Unmatched) -> Iterator[tuple[Number, bool]]:
    """The numbers that the other side has nowhere, each with whether that is surely an error."""
    is_read = has_words(other.text.notation)
    has_rival = any(each.value >= 100 for each in other.left)
    for each in side.in_digits:
        if each.value in other.values:
            continue
        if role_of(each, side) == "name":
            if "covid" in side.text.folded[max(each.start - 6, 0) : each.start] and each.value % 100 != 19:
                yield each, True
        elif each.value >= (2 if is_read else 21) or each.value % 1:
            written = side.written(each)
            # Four bare digits may be a year or a time, and one digit many times over is laughter: `5555`.
            is_amount = each.value >= (2600 if written.isdecimal() else 1000) and len(set(written)) > 1
            needs_digits = is_read or len(digits_of(each.value)) > 2
            is_gloss = bool(other.all) and unit_of(each, side.text) is not None
            yield each, bool(is_amount and needs_digits and not has_rival and not is_gloss)
