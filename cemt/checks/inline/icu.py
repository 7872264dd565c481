"""Choices in ICU MessageFormat, such as `{n, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cemt.checks.findings import Finding, shortened
from cemt.checks.inline.pieces import Piece, Texts, blanked, difference, finding

_HEAD = r"\{\s*([^\s{},]+)\s*,\s*([^\s{},]+)\s*,(?:\s*offset\s?:\s*\d+)?(?=\s*(?:= ?)?[^\s{}]+\s*\{)"
_BRANCH = r"\s*((?:= ?)?[^\s{}]+)\s*\{"
_TYPES = ("plural", "selectordinal", "select")
_CATEGORY = r"zero|one|two|few|many|other|=\d+"
_MAX_DEPTH = 8  # Choices inside more choices than this are not read.


class Branch(NamedTuple):
    """One of a choice's messages. Its text lies between the braces."""

    selector: Piece
    text: str
    start: int
    end: int


class Choice(NamedTuple):
    """A choice among messages. The `head` is `{n, plural,`, whose name is `n` and whose key is `plural`."""

    head: Piece
    branches: list[Branch]
    end: int
    is_complete: bool  # whether it is nothing but branches, and its braces balance


def find_choices(text: str) -> list[Choice]:
    """Return the choices of a text, nested ones included, and whatever is written like one."""
    heads = {head.start(): head for head in re.finditer(_HEAD, text)} if "{" in text else {}
    if not heads:
        return []
    closing = {}
    opened = []
    depths = [0]
    starts = []
    for brace in re.finditer("'[{}]{1,2}'|[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
            depths.append(depths[-1] + (brace.start() in heads))
            starts += [brace.start()] if brace.start() in heads and depths[-1] <= _MAX_DEPTH else []
        elif brace[0] == "}" and opened:
            closing[opened.pop()] = brace.start()
            depths.pop()
    return [_choice(heads[start], closing) for start in starts]


def _choice(head: re.Match[str], closing: dict[int, int]) -> Choice:
    """Parse the branches after a head. `closing` maps each opening brace's offset to its partner's."""
    text = head.string
    offset = head.end()
    branches = []
    while (match := re.compile(_BRANCH).match(text, offset)) and match.end() - 1 in closing:
        end = closing[match.end() - 1]
        selector = Piece("selector", match[1], *match.span(1), match[1].replace(" ", ""))
        branches.append(Branch(selector, text[match.end() : end], match.end(), end))
        offset = end + 1
    last = re.compile(r"\s*\}").match(text, offset)
    piece = Piece("ICU argument", head[0], *head.span(), head[2], head[1])
    return Choice(piece, branches, last.end() if last else offset, last is not None)


def syntax_spans(choices: list[Choice]) -> list[tuple[int, int]]:
    """Return the spans in which the choices have anything but the text of their branches."""
    spans: list[tuple[int, int]] = []
    for choice in choices:
        edges = [edge for branch in choice.branches for edge in (branch.start, branch.end)]
        spans += zip([choice.head.start, *edges[1::2]], [*edges[::2], choice.end], strict=True)
    return spans


def one_reading(text: str, choices: list[Choice]) -> str:
    """Return the text with spaces for all of each choice but its last branch, which is usually `other`."""
    spans = syntax_spans(choices)
    spans += [(branch.start, branch.end) for choice in choices for branch in choice.branches[:-1]]
    return blanked(text, spans).replace("#", " ")


def is_well_formed(text: str, choices: list[Choice]) -> bool:
    """Return whether a program could read the choices, as far as braces go."""
    unquoted = re.sub("'[{}]{1,2}'", "", text)
    return all(choice.is_complete for choice in choices) and unquoted.count("{") == unquoted.count("}")


def broken_syntax(source: list[Choice], target: list[Choice], texts: Texts) -> Finding | None:
    """Return a finding if the translation's choices cannot be parsed, although the source's can."""
    if is_well_formed(texts.target, target) or not is_well_formed(texts.source, source):
        return None
    new = next((choice.head for choice in target if not choice.is_complete), None)
    message = "The braces or branches of the ICU message are broken."
    return finding(message, source[0].head if source else None, new)


def compare_choices(source: list[Choice], target: list[Choice]) -> Iterator[Finding]:
    """Yield findings for the translation's keywords and branches. Arguments are compared as placeholders."""
    originals = {choice.head.name: choice for choice in source}
    for choice in target:
        old = originals.get(choice.head.name)
        if old and old.head.key not in _TYPES:
            continue
        if choice.head.key not in _TYPES or (
            old and (old.head.key == "select") != (choice.head.key == "select")
        ):
            yield difference(old.head if old else None, choice.head)
        else:
            yield from _wrong_selectors(old, choice)
            yield from _lost_in_branches(old, choice) if old else ()


def _wrong_selectors(old: Choice | None, new: Choice) -> Iterator[Finding]:
    before, after = (
        {branch.selector.key: branch.selector for branch in choice.branches} for choice in (old or new, new)
    )
    lost = [selector for key, selector in before.items() if key not in after]
    if new.head.key == "select":  # A language may need more or fewer cases, but not other ones.
        wrong = [selector for key, selector in after.items() if key not in before and lost]
    else:
        wrong = [selector for key, selector in after.items() if not re.fullmatch(_CATEGORY, key)]
    if wrong:
        message = f"The ICU selector {shortened(wrong[0].text)} is unknown. Selectors are not translated."
        yield finding(message, lost[0] if lost else None, wrong[0])
    elif "other" in before and "other" not in after:
        yield finding("The ICU message lacks its branch for other.", before["other"], None)
    elif lost and new.head.key == "select":
        yield difference(lost[0], None, critical=False)


def _arguments(branch: Branch, choice: Choice) -> set[str]:
    """Return the names of the arguments in a branch. In a plural, `#` stands for the choice's argument."""
    names = set(re.findall(r"\{\s*(\w+)\s*[,}]", branch.text))
    return names | {choice.head.name} if "#" in branch.text and choice.head.key != "select" else names


def _lost_in_branches(old: Choice, new: Choice) -> Iterator[Finding]:
    """Yield a finding for the first branch that lacks an argument which the source has in that case."""
    originals = {branch.selector.key: _arguments(branch, old) for branch in old.branches}
    anywhere = set().union(*(_arguments(branch, new) for branch in new.branches)) | {new.head.name}
    for branch in new.branches:
        key = branch.selector.key
        needed = originals.get(key, originals.get("other", set()) if key in ("few", "many") else set())
        lost = (needed & anywhere) - _arguments(branch, new)
        if key not in ("few", "many", "other"):  # The words can say the number.
            lost.discard(new.head.name)
        if lost:
            name = "#" if min(lost) == new.head.name else f"{{{shortened(min(lost))}}}"
            message = f"The branch for {shortened(key)} of the ICU message lacks {name}."
            yield finding(message, old.head, branch.selector._replace(start=branch.start, end=branch.start))
            return
