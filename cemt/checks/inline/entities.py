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
    """Whether HTML defines it. `html.unescape` also reads the start of a name, and then leaves the rest."""
    return len(html.unescape(entity)) <= 2


def _is_custom(entity: re.Match[str]) -> bool:
    """Whether it is a program's own, such as `&brandName;`, and no prose such as `R&D;` or `rock&roll;`."""
    inside_word = re.match("[A-Za-z0-9]", entity.string[max(entity.start() - 1, 0) : entity.start()])
    return not _is_standard(entity[0]) and len(entity[1]) > 2 and not inside_word


def _piece(found: re.Match[str]) -> Piece:
    return Piece("entity", found[0], *found.span(), found[0])


def compare_entities(texts: Texts) -> Iterator[Finding]:
    """Findings for broken and unknown entities, and for lost ones that stand for a program's own text."""
    before, after = ({found[0]: found for found in re.finditer(ENTITY, text)} for text in texts[:2])
    names = {found[1].lower(): found for found in before.values()}
    lost = [found for key, found in before.items() if key not in after]
    custom = [found for found in lost if _is_custom(found)]
    in_source = {_spelling(found) for found in re.finditer(_SHAPED_LIKE_ONE, texts.source)}
    for found in re.finditer(_SHAPED_LIKE_ONE, texts.target):
        if _spelling(found) in in_source or (found[0] in after and _is_standard(found[0])):
            continue
        name = "".join((found[2] or found[4]).split()).rstrip(".-").lower()
        if name in names or name in _COMMON or re.fullmatch(r"#\d+", name):
            if _is_broken(found, name in names, texts):
                old = _piece(names[name]) if name in names else None
                custom = [entity for entity in custom if entity[1].lower() != name]
                yield finding(f"The entity {shortened(found[0])} is broken.", old, _piece(found))
        elif re.fullmatch(r"&\S{2,};", found[0]) and (lost or re.fullmatch("&[a-z]{3,};", found[0])):
            old = _piece(custom.pop(0)) if custom else _piece(lost[0]) if lost else None
            if old or _is_custom(after[found[0]]):
                yield finding(f"The entity {shortened(found[0])} is unknown.", old, _piece(found))
        elif glued := re.match("&(nbsp|quot|apos)", found[0]):
            new = Piece("entity", glued[0], found.start(), found.start() + glued.end(), "")
            yield finding(f"The entity {new.text} is broken.", None, new)
    yield from (difference(_piece(found), None) for found in custom)


def _spelling(found: re.Match[str]) -> str:
    """An entity as it is written, with all ways of spacing it alike."""
    squeezed = "".join(found[0].split())
    return squeezed if squeezed == found[0] else f"{squeezed} "


def _is_broken(found: re.Match[str], in_source: bool, texts: Texts) -> bool:
    """Whether an entity's name that is not written as an entity was meant as one."""
    if found[4]:  # It has no ampersand.
        return in_source
    if not found[3]:  # It has no semicolon, nor have "guitar & amp" and a URL's "&lt=5".
        return not found[1] and not texts.target.startswith("=", found.end())
    return not texts.tokenised
