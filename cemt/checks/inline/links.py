"""URLs and e-mail addresses: finding them, and comparing those of a source and its translation."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from cemt.checks.findings import Finding
from cemt.checks.inline.pieces import Piece, Texts, difference

# What a text with a link has. `re` and RE2 both read this.
LINK_MARK = r"@ ?[\w-]+\.\w|: ?/ ?/|https?[ :：]*/|www\.|WWW\.|\.(?:com|org|net|gov|edu|io|ly|co|be|me)/"

# Chinese, Japanese, Korean and Thai follow a link with no space, so their letters are never part of one.
_LETTERS = r"A-Za-z0-9\u00c0-\u052f\u05d0-\u05ea\u0620-\u0669\u0900-\u0963\u1e00-\u1eff"
_REST = rf"[{_LETTERS}\-._~:/?#@!$&'()*+,;=%{{}}]"
_HOST = r"[A-Za-z0-9][A-Za-z0-9.-]{0,80}"
_BROKEN_SCHEME = r"https?(?: ?[:：] ?//?|//) ?(?=[A-Za-z0-9-]+\.[a-z])"
_LINK = (
    r"(?P<tokenised>(?i:https?|ftp) ?: / / [\w.-]+(?: (?:@-@|[/=_%#~&]|\?(?= \w+ =)) [\w.+-]*\w)*)"
    rf"|(?:(?i:https?|s?ftps?|file|wss?|ssh|git)://(?! )|(?P<broken>{_BROKEN_SCHEME})|"
    rf"(?<![A-Za-z0-9.@-])(?:www\.|WWW\.|"
    rf"{_HOST}\.(?:com|org|net|gov|edu|io|ly|co|be|me)/))[{_LETTERS}/%{{$~_@#?]{_REST}*"
    rf"|(?P<address>(?<![A-Za-z0-9_.+-])[A-Za-z0-9][A-Za-z0-9_.+-]{{0,63}}(?:@| @ ){_HOST}\.[A-Za-z]{{2,24}})"
)
_LOCALE = r"[a-z]{2}(?:[-_](?:[a-z]{2}|han[st]|latn|cyrl))?"
# A suffix, or the next word with no space before it.
_ENDING = r"(?:[-':][^\W\d]{1,12}|[^\x00-\x7f]+|[.,;:!?)]+[A-Z\x80-\U0010ffff]\w*|[,;)]\S*)"
# What shows that a link is only an example, which translators put in their own language.
_EXAMPLE = (
    r"(?i)\b(?:e\.g\.|example[:,]? |such as|like )|\b(?:you|your\w*|user(?:name)?|name|someone)@"
    r"|//(?:www\.)?your"
)
_MAX_UNMATCHED = 20  # links of a side that have no equal on the other


def find_links(text: str) -> list[Piece]:
    """Return the URLs and e-mail addresses of a text, without the punctuation that follows them."""
    links = []
    for match in re.finditer(_LINK, text) if re.search(LINK_MARK, text) else ():
        link = _trimmed(match[0])
        noun = "address" if match["address"] else "URL"
        key = _standard(link.lower() if match["address"] else link.removeprefix(match["broken"] or ""))
        spaced = " " in link or bool(match["broken"])
        sure = not (match["address"] and " " in link)  # "meet @ example.com"
        links.append(Piece(noun, link, match.start(), match.start() + len(link), key, "", sure, spaced))
    return links


def _trimmed(link: str) -> str:
    """Cut a link at a bracket that it did not open, and strip its final punctuation."""
    depth = 0
    for bracket in re.finditer("[(){}]", link):
        depth += 1 if bracket[0] in "({" else -1
        if depth < 0:
            link = link[: bracket.start()]
            break
    return re.split("&(?:quot|apos|[lg]t|nbsp|#\\d+);", link)[0].rstrip(".,;:!?'*(")


def _squeezed(text: str) -> str:
    return "".join(text.replace("@-@", "-").replace("&amp;", "&").split())


def _standard(link: str) -> str:
    """Normalise a link: drop its scheme, `www.` and any final slash, and lower its host's case."""
    host, slash, path = re.sub(r"(?i)^(?:https?://)?(?:www\.)?", "", _squeezed(link)).partition("/")
    return unquote(host.lower() + slash + path).rstrip("/")


def _without_locale(link: str) -> str:
    link = _standard(link).lower()
    link = re.sub(rf"[?&](?:hl|lang|language|locale)={_LOCALE}\b", "", link)
    link = re.sub(rf"^{_LOCALE}\.(?=[^/.]+\.)|[/.]{_LOCALE}(?=[/?#]|\.html?|$)", "", link)
    return re.sub(r"^([^/]*)\.com?(?=/|$)", r"\1", link)


def is_localised(old: str, new: str) -> bool:
    """Return whether two links are the same page for two languages or countries."""
    was, now = _without_locale(old), _without_locale(new)
    if _standard(old).lower() == _standard(new).lower():
        return False
    hosts = {_standard(link).partition("/")[0] for link in (old, new)}
    return was == now or (len(hosts) == 2 and all(host.endswith(".wikipedia.org") for host in hosts))


def _is_same(old: Piece, new: Piece) -> bool:
    """Return whether one link is the other with an ending, or with words that follow without a space."""
    short, long = sorted((_squeezed(link.text).rstrip("/") for link in (old, new)), key=len)
    return long.startswith(short) and bool(re.fullmatch(_ENDING, long[len(short) :]))


def _written_otherwise(link: Piece, text: str) -> Piece | None:
    """Find a link in a text that has it with spaces or without its scheme, or return None."""
    letters = map(re.escape, link.key[:200])
    match = re.search(
        "(?<![A-Za-z0-9])" + r"(?: @|@ |\s)?".join(letters) + "(?![A-Za-z0-9])", text, re.IGNORECASE
    )
    if not match:
        return None
    return Piece(link.noun, match[0], *match.span(), link.key, spaced=" " in match[0] and not link.spaced)


def compare_links(source: list[Piece], target: list[Piece], texts: Texts) -> Iterator[Finding]:
    """Yield findings for the links of a pair. How often a link occurs does not matter."""
    source_links, target_links = ({link.key: link for link in links} for links in (source, target))
    lost = [link for key, link in source_links.items() if key not in target_links and link.sure][
        :_MAX_UNMATCHED
    ]
    added = [link for key, link in target_links.items() if key not in source_links][:_MAX_UNMATCHED]
    for key, old in source_links.items():
        if key in target_links and target_links[key].spaced and not old.spaced and not texts.tokenised:
            yield difference(old, target_links[key])
    for old in lost:
        partners = [link for link in added if link.noun == old.noun]
        new = next((link for link in partners if _is_same(old, link)), partners[0] if partners else None)
        if new:
            added.remove(new)
        if not (new and _is_same(old, new)):
            yield from _lost_or_changed(old, new, texts)
    for new in added:
        if new.sure and not _written_otherwise(new, texts.source):
            yield difference(None, new, critical=False)


def _lost_or_changed(old: Piece, new: Piece | None, texts: Texts) -> Iterator[Finding]:
    written = _written_otherwise(old, texts.target)
    if written and (written.spaced or not new or new.spaced or old.spaced):
        if written.spaced and not texts.tokenised:
            yield difference(old, written)
    elif new:
        example = re.search(_EXAMPLE, texts.source[max(old.start - 20, 0) : old.end])
        yield difference(old, new, critical=not (example or is_localised(old.text, new.text)))
    else:
        yield difference(old, None)
