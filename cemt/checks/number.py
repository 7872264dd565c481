"""The check of the kind `number`: a number that is changed, lost or added.

Three steps, each slower and for fewer pairs: array operations clear the pairs that have the same digits,
a regular expression clears those that plainly have the same values, and the rest are parsed in full.
"""

from collections.abc import Iterator

import numpy as np

from cemt.checks.findings import Finding, shortened
from cemt.checks.numbers.changes import changes, digits_of, role_of
from cemt.checks.numbers.matching import Unmatched, unmatched
from cemt.checks.numbers.notation import Notation, notation_of
from cemt.checks.numbers.numerals import Number, Text, folded, plain_values
from cemt.checks.numbers.signs import changed_signs
from cemt.checks.numbers.units import is_money, unit_of
from cemt.checks.numbers.words import has_words, word_for
from cemt.checks.pairs import Pairs, Side
from cemt.checks.registry import RowFindings, builtin
from cemt.files.strings import bytes_of
from cemt.ops.hashing import GOLDEN

_MAX_FINDINGS = 5  # findings for one pair
_OTHER_DIGITS = r"[^\P{Nd}0-9]|[¼½¾]"


@builtin
def number(pairs: Pairs) -> RowFindings:
    """Compare the numbers of each source and its translation by value."""
    if not any(side.has(r"[\p{Nd}¼½¾]").any() for side in (pairs.source, pairs.target)):
        return  # Loading a notation takes longer than checking a few sentences.
    source_notation = notation_of(pairs.source.language)
    target_notation = notation_of(pairs.target.language)
    suspects = _fingerprints(pairs.source, source_notation) != _fingerprints(pairs.target, target_notation)
    for side, notation in ((pairs.source, source_notation), (pairs.target, target_notation)):
        suspects |= side.has(f"{_OTHER_DIGITS}|{notation.screen}", prose=True)
    for row, source, target in pairs.each(suspects & ~pairs.source.blank & ~pairs.target.blank, prose=True):
        if not _plainly_agree(source.lower(), source_notation, target.lower(), target_notation):
            sides = unmatched(
                Text(source, folded(source), source_notation), Text(target, folded(target), target_notation)
            )
            findings = sorted(_findings(*sides), key=lambda finding: not finding.critical)
            yield from ((row, finding) for finding in findings[:_MAX_FINDINGS])
    yield from changed_signs(pairs)


def _fingerprints(side: Side, notation: Notation) -> np.ndarray:
    """Return for each pair a hash of the side's numbers in ASCII digits. Their order does not count."""
    data, offsets = bytes_of(side.prose)
    indices = np.flatnonzero(data - np.uint8(ord("0")) < 10)
    rows = np.searchsorted(offsets, indices, side="right") - 1
    gaps = np.where(np.diff(rows, prepend=-1) == 0, np.diff(indices, prepend=0), 0)
    signs = np.where(gaps == 2, data[indices - 1], 0)
    has_sign = (signs == ord(".")) | (signs == ord(","))
    begins = (gaps != 1) & ~has_sign
    starts = np.flatnonzero(begins)
    ranks = np.arange(len(indices)) - starts[np.cumsum(begins) - 1]
    symbols = data[indices] + 10 * has_sign + 10 * (signs == ord(notation.decimal or "."))
    numbers = np.add.reduceat(_mixed(symbols + 256 * ranks), starts)
    sums = np.zeros(len(side.texts), np.uint64)
    np.add.at(sums, rows[starts], _mixed(numbers))
    return sums[side.text_of]


def _mixed(keys: np.ndarray) -> np.ndarray:
    """Return a hash of each key, such that sums of different hashes differ."""
    keys = keys.astype(np.uint64) * GOLDEN
    return (keys ^ keys >> np.uint64(29)) * GOLDEN


def _plainly_agree(source: str, source_notation: Notation, target: str, target_notation: Notation) -> bool:
    """Return whether two texts have the same values, except for a few that one has as words or months."""
    few, many = plain_values(source, source_notation), plain_values(target, target_notation)
    if not 0 < abs(len(few) - len(many)) < 5:
        return few == many
    text, notation = (source, source_notation) if len(few) < len(many) else (target, target_notation)
    few, many = sorted((few, many), key=len)
    surplus = list(many)
    for value in few:
        if value not in surplus:
            return False
        surplus.remove(value)
    return all(value <= 20 and word_for(value, notation).search(text) for value in surplus)


def _findings(source: Unmatched, target: Unmatched) -> Iterator[Finding]:
    """Yield findings for the changed numbers, then for those that only one side has."""
    if not (source.in_digits or target.in_digits):
        return
    for original, changed, critical in changes(source, target):
        quotes = shortened(source.written(original)), shortened(target.written(changed))
        message = "The source has {}; the translation has {}.".format(*quotes)
        message += "" if critical else " It may be converted or rounded."
        yield Finding("number", critical, message, changed.start, changed.end, original.start, original.end)
    for lost, critical in _one_sided(source, target):
        message = f"The source has {shortened(source.written(lost))}; the translation does not."
        yield Finding("number", critical, message, source_start=lost.start, source_end=lost.end)
    for added, critical in _one_sided(target, source):
        message = f"The translation has {shortened(target.written(added))}; the source does not."
        yield Finding("number", critical, message, added.start, added.end)


def _one_sided(side: Unmatched, other: Unmatched) -> Iterator[tuple[Number, bool]]:
    """Yield the numbers that the other side has nowhere, each with whether that is surely an error."""
    reads_words = has_words(other.text.notation)
    has_rival = any(number.value >= 100 for number in other.remaining)
    for number in side.in_digits:
        if number.value in other.values:
            continue
        if role_of(number, side) == "name":
            if (
                "covid" in side.text.folded[max(number.start - 6, 0) : number.start]
                and number.value % 100 != 19
            ):
                yield number, True
        elif number.value >= (2 if reads_words else 21) or number.value % 1:
            written = side.written(number)
            # Four bare digits may be a year or a time, and one digit many times over is laughter: `5555`.
            is_amount = number.value >= (2600 if written.isdecimal() else 1000) and len(set(written)) > 1
            is_amount |= number.value >= 1000 and is_money(number, side.text)
            needs_digits = reads_words or len(digits_of(number.value)) > 2
            is_gloss = bool(other.numerals) and unit_of(number, side.text) is not None
            yield number, bool(is_amount and needs_digits and not has_rival and not is_gloss)
