"""Minus signs that a translation has lost or gained."""

import re
from collections.abc import Iterator

from cemt.checks.findings import Finding, shortened
from cemt.checks.numbers.notation import notation_of
from cemt.checks.numbers.numerals import Number, Text, folded, numerals
from cemt.checks.numbers.units import unit_of
from cemt.checks.pairs import Pairs
from cemt.checks.registry import RowFindings

_SCREEN = r"(?:^|[\s\pZ(:=\p{Han}\p{Hiragana}])[-−][$€£]?\d"
# A hyphen is no minus in a word, after a number that may begin a range, or as a bullet.
_MINUS = r"(?:−|^-(?=\d+ ?°)|(?<=[^\d\n]{4}[ \xa0(:=\u3040-\u9fff])-)[$€£]?\d"
_DASH = "[-−–‑—－▲△]"
_NEGATIVE = (
    r"m[iíī]{1,2}n[uú]s|moins|m[ei]no[s ]|м[иі]нус|n[eé]gat[ií]|below|under|unter|sous|bajo|abaixo|sotto"
    r"|\bpod\b|poniżej|ниже|нижче|z[eé]ro|frost|freez|mr[aáo]z|мороз|eksi|altında|ujemn|záporn|отрицат|від.ємн"
    r"|ناقص|سالب|تحت|מינוס|מתחת|माइनस|शून्य|ลบ|영하|마이너스|零下|[负負]|マイナス|氷点下"
)
# The languages in which those words are known. An unknown one is probably among them.
_KNOWN = (
    None, "ar", "cs", "de", "en", "es", "fr", "he", "hi", "is", "it", "ja", "ko", "pl", "pt", "ru", "th",
    "tr", "uk", "zh",
)  # fmt: skip
_MAX_FINDINGS = 2  # findings for one pair


def _signs(text: Text) -> dict[Number, int | None]:
    """Return for each number -1 or 1 if it has a sign, 0 if it has none, and None if a dash may be one."""
    minuses = {match.end() - 1 for match in re.finditer(_MINUS, text.folded)}
    signs: dict[Number, int | None] = {}
    for number in numerals(text):
        before = text.folded[max(number.start - 4, 0) : number.start]
        has_dash = re.search(rf"{_DASH}\W*$", before) or re.match(
            _DASH, text.folded[number.end : number.end + 1]
        )
        signs[number] = -1 if number.start in minuses else None if has_dash else int(before.endswith("+"))
    return signs


def _is_sure(number: Number, text: Text, other: Text) -> bool:
    """Return whether a lost minus is surely wrong: that of a temperature, or a bare value ending a clause.

    Elsewhere the hyphen may be a dash, or a word such as `fell` may stand for it.
    """
    is_bare = not number.power and re.match(r"[.,;。，]|\s*$", text.folded[number.end : number.end + 3])
    unit = unit_of(number, text)
    is_level = unit in ("degree", "temperature-fahrenheit") or bool(is_bare and unit is None)
    return is_level and other.notation.language in _KNOWN


def _unsigned(text: Text, other: Text) -> Iterator[tuple[Number, Number, bool]]:
    """Yield (number, twin, is_critical) for each negative number that the other text has only unsigned."""
    others = _signs(other)
    has_word = re.search(_NEGATIVE, other.folded)
    dashed = {number.value for number, sign in others.items() if sign in (-1, None)}
    plain = {number.value: number for number in others if number.value not in dashed}
    for number, sign in _signs(text).items():
        if sign == -1 and (twin := plain.get(number.value)) and (others[twin] or not has_word):
            yield number, twin, bool(others[twin]) or _is_sure(number, text, other)


def changed_signs(pairs: Pairs) -> RowFindings:
    """Find the numbers that are negative on one side only."""
    for row, *texts in pairs.each(pairs.source.has(_SCREEN) | pairs.target.has(_SCREEN), prose=True):
        source, target = (
            Text(text, folded(text), notation_of(side.language))
            for text, side in zip(texts, (pairs.source, pairs.target), strict=True)
        )
        changes = [("lacks the minus sign of", *change) for change in _unsigned(source, target)]
        changes += [
            ("adds a minus sign to", first, second, sure) for second, first, sure in _unsigned(target, source)
        ]
        for what, first, second, critical in changes[:_MAX_FINDINGS]:
            message = f"The translation {what} {shortened(target.original[second.start : second.end])}."
            yield row, Finding("number", critical, message, second.start, second.end, first.start, first.end)
