"""Entities, such as `&nbsp;`. A translation may write a character in any way, but not break an entity."""

import html
import re
from collections.abc import Iterator

from cemt.checks.findings import Finding, shortened
from cemt.checks.inline.pieces import Piece, Texts, difference, finding

ENTITY = r"&(#\d{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z][A-Za-z0-9._-]{1,40});"
_COMMON = ("amp", "quot", "apos", "nbsp", "lt", "gt")
_SHAPED_LIKE_ONE = r"[&＆](\s?)((?:#\s?)?\w[\w.-]{0,40})(\s?[;；])?|(?<![\w&#])(amp|quot|apos|nbsp);"


def _is_standard(entity: str) -> bool:
    """Return whether HTML defines an entity. `html.unescape` may decode only the start of a name."""
    return len(html.unescape(entity)) <= 2


def _is_custom(entity: re.Match[str]) -> bool:
    """Return whether an entity is a program's, such as `&brandName;`, and not prose such as `R&D;`."""
    inside_word = re.match("[A-Za-z0-9]", entity.string[max(entity.start() - 1, 0) : entity.start()])
    return not _is_standard(entity[0]) and len(entity[1]) > 2 and not inside_word


def _piece(match: re.Match[str]) -> Piece:
    return Piece("entity", match[0], *match.span(), match[0])


def compare_entities(texts: Texts) -> Iterator[Finding]:
    """Yield findings for broken and unknown entities, and for lost ones that a program defines."""
    source_entities, target_entities = (
        {match[0]: match for match in re.finditer(ENTITY, text)} for text in texts[:2]
    )
    names = {match[1].lower(): match for match in source_entities.values()}
    lost = [match for key, match in source_entities.items() if key not in target_entities]
    custom = [match for match in lost if _is_custom(match)]
    in_source = {_spelling(match) for match in re.finditer(_SHAPED_LIKE_ONE, texts.source)}
    for match in re.finditer(_SHAPED_LIKE_ONE, texts.target):
        if _spelling(match) in in_source or (match[0] in target_entities and _is_standard(match[0])):
            continue
        name = "".join((match[2] or match[4]).split()).rstrip(".-").lower()
        if name in names or name in _COMMON or re.fullmatch(r"#\d+", name):
            if _is_broken(match, name in names, texts):
                old = _piece(names[name]) if name in names else None
                custom = [entity for entity in custom if entity[1].lower() != name]
                yield finding(f"The entity {shortened(match[0])} is broken.", old, _piece(match))
        elif re.fullmatch(r"&\S{2,};", match[0]) and (lost or re.fullmatch("&[a-z]{3,};", match[0])):
            old = _piece(custom.pop(0)) if custom else _piece(lost[0]) if lost else None
            if old or _is_custom(target_entities[match[0]]):
                yield finding(f"The entity {shortened(match[0])} is unknown.", old, _piece(match))
        elif glued := re.match("&(nbsp|quot|apos)", match[0]):
            new = Piece("entity", glued[0], match.start(), match.start() + glued.end(), "")
            yield finding(f"The entity {new.text} is broken.", None, new)
    yield from (difference(_piece(match), None) for match in custom)


def _spelling(match: re.Match[str]) -> str:
    """Return an entity as it is written, with all ways of spacing it made alike."""
    squeezed = "".join(match[0].split())
    return squeezed if squeezed == match[0] else f"{squeezed} "


def _is_broken(match: re.Match[str], in_source: bool, texts: Texts) -> bool:
    """Return whether an entity's name that is not written as an entity was meant as one."""
    if match[4]:  # It has no ampersand.
        return in_source
    if not match[3]:  # It has no semicolon, nor have "guitar & amp" and a URL's "&lt=5".
        return not match[1] and not texts.target.startswith("=", match.end())
    return not texts.tokenised
