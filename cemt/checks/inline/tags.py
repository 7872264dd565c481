"""HTML, XML and XLIFF tags: finding them, and comparing those of a source and its translation."""

import re
from collections.abc import Iterator

from cemt.checks.findings import Finding, shortened
from cemt.checks.inline.links import is_localised
from cemt.checks.inline.pieces import (
    MAX_FINDINGS,
    Match,
    Piece,
    Texts,
    confirmed,
    difference,
    differences,
    finding,
    match,
)

_VALUE = r"""(?:"[^"<]{0,2000}"|'[^'<]{0,2000}'|[^\s<>"']{1,2000})"""
_ATTRIBUTE = rf"""([^\s<>="'/]{{1,60}})(?:\s?=\s?({_VALUE}))?"""
_TAG = (
    r"<(?P<before>\s?/?\s?)(?P<name>[^\W_][\w:.-]{0,60})"
    rf"(?P<attributes>(?:\s{{1,80}}{_ATTRIBUTE}){{0,40}}?)\s{{0,80}}(?P<empty>/\s?)?>"
)
# Names that are tags even where nothing closes them. Others, such as <file> and <option>, may be prose.
_KNOWN = r"[abipu]|br|hr|em|strong|span|div|li|[ou]l|su[bp]|t[tdr]|wbr|img|font|unk|[a-z]{1,3}_?\d+"
_VOID = {"br", "hr", "img", "wbr", "input", "meta"}
_TRANSLATED = (
    r"title|alt|placeholder|label|aria-\w*(?:label|description|text)|summary|content|(?:xml:|href)?lang|dir"
)
# What one language's typography needs and another's does not, as in 1<sup>er</sup>.
_TYPOGRAPHIC = {"sup", "sub", "bdi", "bdo", "nobr", "wbr", "ruby", "rb", "rp", "rt", "abbr"}


def find_tags(text: str) -> list[Piece]:
    """Return the tags of a text. A tag's key is its standard form, without what may be translated."""
    matches = list(re.finditer(_TAG, text)) if "<" in text else []
    closed = {tag["name"].lower() for tag in matches if "/" in tag["before"]}
    return [_piece(tag, closed) for tag in matches]


def _piece(tag: re.Match[str], closed: set[str]) -> Piece:
    name, attributes = tag["name"], tag["attributes"]
    known = bool(re.fullmatch(_KNOWN, name))
    spaced = tag["before"] not in ("", "/")
    if re.fullmatch(_KNOWN, name.lower()):
        name = name.lower()
    empty = "/" if tag["empty"] or name in _VOID else ""
    if attributes:  # `a <b and c> d` has none with a value
        sure = "=" in attributes or (name.lower() in closed and not known)
    else:
        sure = known or bool(tag["empty"]) or name.lower() in closed
    key = f"<{tag['before'].strip()}{name}{_fixed_attributes(attributes)}{empty}>"
    spaced = spaced or len(tag["empty"] or "") > 1
    return Piece("tag", tag[0], *tag.span(), key, name, sure, spaced)


def _fixed_attributes(attributes: str) -> str:
    """Return the attributes that a translation must keep, in order of their names."""
    fixed = [
        f" {name.lower()}=" + "".join(value.strip("\"'").replace("&amp;", "&").split())
        for name, value in re.findall(_ATTRIBUTE, attributes)
        if name[0].isalpha() and not re.fullmatch(_TRANSLATED, name.lower())
    ]
    return "".join(sorted(fixed))


def _closes(tag: Piece) -> bool:
    return tag.key.startswith("</")


def _misplaced(tags: list[Piece]) -> Piece | None:
    """Return the first tag that closes another than the last one opened, or else one that is never closed."""
    opened: list[Piece] = []
    for tag in tags:
        if not _closes(tag):
            opened += [] if tag.key.endswith("/>") else [tag]
        elif not opened or opened.pop().name != tag.name:
            return tag
    return opened[-1] if opened else None


def _without_ends(tags: list[Piece]) -> list[Piece]:
    """Drop the closing tag of each opening one, so that an element is reported once."""
    opened = {tag.name for tag in tags if not _closes(tag)}
    return [tag for tag in tags if not (_closes(tag) and tag.name in opened)]


def compare_tags(source: list[Piece], target: list[Piece], texts: Texts, branched: bool) -> Iterator[Finding]:
    """Yield findings for the tags of a pair. If it is `branched` by ICU choices, any of them may recur."""
    source, target = confirmed(source, target), confirmed(target, source)
    matched, lost, added = match(source, target)
    paired = {tag.name for tag in source if _closes(tag)} | {tag.name for tag in target if _closes(tag)}
    flaw, misplaced = (_misplaced([tag for tag in tags if tag.name in paired]) for tags in (source, target))
    broken = misplaced is not None and flaw is None
    if branched and not broken:
        shared = {old.key for old, _ in matched}
        lost, added = ([tag for tag in tags if tag.key not in shared] for tags in (lost, added))
    lost, added = _without_ends(lost), _without_ends(added)
    hints = [] if broken else _deliberate(lost, added, {old.key for old, _ in matched if old.name in paired})
    excused = {tag for hint in hints for tag in hint}
    lost, added = ([tag for tag in tags if tag not in excused] for tags in (lost, added))
    errors = list(differences(Match(matched, lost, added), texts))
    yield from errors
    if misplaced and broken and not errors:
        old = next((old for old, new in matched if new is misplaced), None)
        yield finding(f"The tag {shortened(misplaced.text)} breaks the nesting of the tags.", old, misplaced)
    yield from (difference(old, new, critical=False) for old, new in hints)


def _deliberate(
    lost: list[Piece], added: list[Piece], shared: set[str]
) -> list[tuple[Piece | None, Piece | None]]:
    """Return the changes that may be deliberate: typography, an element split in two, a link's language."""
    if lost and added:
        return [
            (old, new)
            for old, new in zip(lost[:MAX_FINDINGS], added, strict=False)
            if old.name == new.name and _has_localised_link(old, new)
        ]
    return [(tag, None) for tag in lost if tag.name in _TYPOGRAPHIC and not _closes(tag)] + [
        (None, tag)
        for tag in added
        if tag.name in _TYPOGRAPHIC
        or tag.name == "br"
        or (tag.key in shared and not _closes(tag) and not tag.key.endswith("/>"))
    ]


def _has_localised_link(old: Piece, new: Piece) -> bool:
    """Return whether two tags differ only in the language of the page that they link to."""
    was, now = (re.split(r" (?:href|src)=([^ >]*)", tag.key, maxsplit=1) for tag in (old, new))
    return len(was) == 3 and was[::2] == now[::2] and is_localised(was[1], now[1])
