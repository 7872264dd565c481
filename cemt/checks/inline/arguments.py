"""Comparing placeholders: whether a translation takes the same arguments as its source."""

import re
from collections.abc import Iterator
from itertools import count

from cemt.checks.findings import Finding, shortened
from cemt.checks.inline.pieces import (
    Match,
    Piece,
    Texts,
    blanked,
    confirmed,
    difference,
    differences,
    finding,
    match,
    remains,
)

_DATE_FIELD = r"%[-_0EO]?[aAbBHIklMRTyYZ](?![A-Za-z0-9])"
_PERCENT_FIRST = {"tr", "eu", "az", "ku", "fa"}  # These languages write 5% as %5.
_PRICE = (
    r"(?i)\$ ?(?:\d\d|\d[.,]\d|\d ?(?:[mb]illion|trillion|[kmb]n?\b|an? |per |each|off))"
    r"|\b(?:costs?|pay|paid|prices?|worth|spen[dt]|bucks?|cents?|bills?|fee|usd)\b"
    r"|d[oó]ll?[aá]r|дол+ар|δολ[αά]ρ|ドル|[美加澳港]元|美金|块|塊|달러|डॉलर|دولار|دلار|דולר|ดอลลาร์|đô|\bdal[aiu]"
)
_COUNT = r"(?i)%[^|]*\|[a-z]*[du]|%n|.*(?:count|num|total|size).*|\W*[n0]\W*s?"
_UNIT = r" (?:second|minute|hour|day|week|month|year|bit|byte|item|result)s?\b"  # what a `%s` counts
# "One" or "a", in the languages whose translators tend to spell out a singular's count.
_ONE = (
    r"1|one|single|eine?[mnrs]?|een|één|ett|ein[nt]|eitt|un[aeo]?|uma|unha|jed(?:en|n\w+|an)|yksi|yhden|üks|"
    r"ühe|egy|vien\w+|bir|bat|një|satu|unu|aon|од[ин]\w+|ед[еи]?н\w*|ένα\w?|μ[ίι]α|واحد\w?|אח[דת]|یک|एक"
)
# The same, for words that mean something else in other languages.
_ONE_IN = {"en": "an?", "pt": "um", "ro": "o"} | dict.fromkeys(("da", "nb", "no", "sl", "sv"), "e[nt]")
_WITH_DUAL = {"ar", "he"}  # A noun's form says "one" or "two" with no numeral.


def compare_placeholders(
    source: list[Piece], target: list[Piece], texts: Texts, branched: bool
) -> Iterator[Finding]:
    """Yield findings for a pair's placeholders. If it is `branched` by ICU choices, any of them may recur."""
    if re.search(_DATE_FIELD, texts.source) and "%s" not in texts.source:  # Date formats may differ.
        source, target = (
            [piece for piece in side if not re.match(r"%\W*\w$", piece.key)] for side in (source, target)
        )
    yield from _lone_percent(source, target, texts)
    source, target = _with_numbered_judged(source, target, texts)
    source, target = _confirmed(source, target), _confirmed(target, source)
    if any(piece.name.isdigit() for piece in source + target):
        source, target = _with_positions(source), _with_positions(target)
    matched = match(source, target)
    errors, hints = _errors_and_hints(matched, texts, branched)
    yield from differences(errors, texts)
    if not errors.lost and not errors.added:
        yield from _swapped(source, target)
    yield from hints


def _errors_and_hints(matched: Match, texts: Texts, branched: bool) -> tuple[Match, list[Finding]]:
    """Split differences into errors and hints.

    Hints are for what people do on purpose: use a name more or less often, or spell out a count.
    """
    paired, lost, added = matched
    keys = {old.key for old, _ in paired}
    shared = {old.key for old, _ in paired if not _is_ordered(old)}
    fewer = [piece for piece in lost if piece.key in shared and not branched]
    lost = [piece for piece in lost if piece.key not in shared]
    added = [piece for piece in added if piece.key not in shared]
    if fewer and (len(added) > len(lost) or remains(fewer[0], matched, texts)):
        return Match(paired, lost + fewer, added), []
    hints = [difference(piece, None, critical=False) for piece in fewer[:1]]
    if (
        len(lost) == 1
        and not added
        and _is_spelled_out(lost[0], texts)
        and not remains(lost[0], matched, texts)
    ):
        return Match(paired, [], []), [*hints, difference(lost[0], None, critical=False)]
    counts_one = len(added) == 1 and added[0].key not in keys and re.fullmatch(_COUNT, added[0].key)
    if counts_one and not lost and _says_one(texts.source, texts.source_language):
        return Match(paired, [], []), [*hints, difference(None, added[0], critical=False)]
    return Match(paired, lost, added), hints


def _is_ordered(piece: Piece) -> bool:
    """Return whether a placeholder takes the next argument, as `%s` and `{}` do."""
    return piece.key.startswith(("%|", "{}", "{:", "{!"))


def _confirmed(pieces: list[Piece], others: list[Piece]) -> list[Piece]:
    """Return what `confirmed` does, except that `%2$s` also vouches for a doubtful `%s`."""
    plain = [
        other._replace(key=other.key.replace(other.name, "", 1)) for other in others if other.name.isdigit()
    ]
    return confirmed(pieces, others + ([] if any(piece.name for piece in pieces) else plain))


def _with_positions(pieces: list[Piece]) -> list[Piece]:
    """Return the placeholders with positions in their keys, which makes the first `%s` equal to `%1$s`."""
    positions = {"%": count(1), "{": count(0)}
    return [
        piece._replace(key=f"{piece.key[0]}{next(positions[piece.key[0]])}{piece.key[1:]}")
        if _is_ordered(piece)
        else piece
        for piece in pieces
    ]


def _with_numbered_judged(
    source: list[Piece], target: list[Piece], texts: Texts
) -> tuple[list[Piece], list[Piece]]:
    """Return both sides, with `%1` and `$1` marked sure where they can be no percentage or price."""
    keys = {piece.key for piece in source if not piece.spaced}
    marks = ""
    if "%1" in keys and texts.source_language not in _PERCENT_FIRST:
        marks += "%"
    if "$1" in keys and not re.search(_PRICE, f"{texts.source} {texts.target}"):
        marks += "$" if "$2" in keys or not re.search(r"1\s?\$", texts.target) else ""
    if not marks:
        return source, target
    numbered = rf"[{marks}](\d)"
    percentages = re.findall(r"(\d) ?%(?!\d)", texts.source)

    def judged(piece: Piece) -> Piece:
        numbering = re.fullmatch(numbered, piece.key)
        is_sure = numbering and not piece.spaced and (piece.key in keys or numbering[1] not in percentages)
        return piece._replace(sure=True) if is_sure else piece

    return list(map(judged, source)), list(map(judged, target))


def _lone_percent(source: list[Piece], target: list[Piece], texts: Texts) -> Iterator[Finding]:
    """Yield a finding if the source's `%%` has become `%`, which printf takes for a placeholder."""
    before, after = ([piece for piece in side if piece.key == "%%"] for side in (source, target))
    if len(before) > len(after) and not texts.tokenised and any(piece.sure for piece in source):
        offset = blanked(texts.target, [(piece.start, piece.end) for piece in target]).find("%")
        if offset >= 0:
            yield difference(before[0], Piece("placeholder", "%", offset, offset + 1, "%"))


def _says_one(text: str, language: str | None) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_ONE}|{_ONE_IN.get(language or 'en', '1')})\b", text))


def _is_spelled_out(lost: Piece, texts: Texts) -> bool:
    """Return whether a placeholder is a count that the translation says in words, as singulars often do."""
    following = texts.source[lost.end : lost.end + 40]
    is_count = re.fullmatch(_COUNT, lost.key) or re.match(_UNIT, following)
    if (
        lost.noun != "placeholder"
        or not is_count
        or not re.match(r" (?!o[fr]\b|to\b|from\b)[\w%{]", following)
    ):
        return False
    if texts.target_language in _WITH_DUAL:
        return True
    plural = re.match(r"(?: [\w-]+)? \w+[^\Ws]s\b(?<! was)(?<! has)", following)
    return not plural and _says_one(texts.target, texts.target_language)


def _swapped(source: list[Piece], target: list[Piece]) -> Iterator[Finding]:
    """Yield a finding if printf placeholders without positions have their types in another order."""
    before, after = ([piece for piece in side if piece.key.startswith("%|")] for side in (source, target))
    for old, new in zip(before, after, strict=False):
        if old.key != new.key and len(before) == len(after):
            message = (
                f"The translation has {shortened(new.text)} where the source has {shortened(old.text)}. "
                "Placeholders without numbers must keep their order."
            )
            yield finding(message, old, new)
            return
