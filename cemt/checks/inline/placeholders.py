"""Finding placeholders: printf's, those in braces, and those that start with a dollar sign.

The key of `%(n)d` is `%n|d`, and that of `%d` is `%|d`; `{0:.2f}` has `{0:.f}`.
Each pattern allows the spaces that a tokeniser or a careless translation puts in.
"""

import re
from collections.abc import Callable

from cemt.checks.inline.pieces import Piece, looks_tokenised

_FORMAT = r"[-+#0']{0,3}(?:\d{1,3}|\*(?:\d\$)?)?(?:\.(?:\d{1,4}|\*(?:\d\$)?)?)?"
_TYPE = r"(?:hh?|ll?|[Lqjzt]|I64)?[diouxX]|[lL]?[feEgG]|l?[sc]|[@pnrSm]"
_NAME = r"""[^\s{}()<>|,:!"'%#=;]{1,60}"""
_PATTERNS = {
    "percent": "%%",
    "template": (
        r"\{%[^%{}]{1,200}%\}|%#@\w{1,60}@|%[A-Z][A-Z_0-9]{2,40}%"
        r"|\$[A-Za-z]\w{1,40}\$|\$t?\([\w.:-]{3,60}\)"
    ),
    "double": r"\{ ?\{\{?(?P<expression>[^{}]{1,200})\} ?\}\}?",
    "brace": (
        rf"(?P<sign>[$%#]?)\{{(?P<opening>\{{?\s?)(?P<field>(?:\$ ?)?{_NAME}|)"
        r"(?P<spec>[:!][^{}]{1,40}| ?, ?(?:-?\d+(?::[^{}]{1,40})?|(?:number|date|time)\b[^{}]{0,60}))?"
        r"(?P<closing>\s?\}\}?)"
    ),
    "printf": (
        r"%(?: ?(?P<index>\d{1,2}) ?\$ ?| ?\( ?(?P<name>[^\s()%]{1,60}) ?\) ?|<(?P<ruby>\w{1,60})>)?"
        rf"{_FORMAT}(?P<type>{_TYPE})"
    ),
    "apart": r"% (?P<letter>[sd@]|l?l[du])(?![\w'’]| ?&apos;)",
    "numbered": r"(?P<mark>%L?|\$) ?(?P<number>[1-9])(?![0-9]|[.,][0-9])",
    "variable": r"\$(?<![A-Za-z0-9$]\$)(?![A-Z]{3}(?![A-Za-z_])|[MmBb]illion)[A-Za-z_][A-Za-z0-9_]{2,40}",
}
_ANY = "(?=[%{$#])(?:" + "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()) + ")"
# What a text with a placeholder has, for RE2.
PLACEHOLDER_MARK = r"[{}]|%[\w(<@%#.*+'-]|% [(@]|% (?:[sd]|l?l[du]|\d)(?:\W|$)|\$[A-Za-z_(]|\$ ?[1-9](?:\D|$)"


def find_placeholders(text: str) -> list[Piece]:
    """The placeholders of a text, with whatever may be one."""
    if "%" not in text and "{" not in text and "$" not in text:
        return []
    tokenised = "% " in text and looks_tokenised(text)
    pieces = []
    for found in re.finditer(_ANY, text):
        piece = _READERS.get(str(found.lastgroup), _literal)(found)
        if found.lastgroup == "apart" and tokenised and not _follows_number(found):
            piece = piece._replace(sure=True)
        pieces.append(piece)
    return pieces


def _piece(found: re.Match[str], key: str, name: str = "", sure: bool = True, spaced: bool = False) -> Piece:
    return Piece("placeholder", found[0], *found.span(), key, name, sure, spaced)


def _follows_number(found: re.Match[str]) -> bool:
    return found.string[max(found.start() - 2, 0) : found.start()].rstrip()[-1:].isdigit()


def _literal(found: re.Match[str]) -> Piece:
    key = re.sub(r"""\s|"[^"]*"|'[^']*'""", "", found[0])  # A template's strings may be translated.
    return _piece(found, key, sure=key != "%%")


def _double(found: re.Match[str]) -> Piece:
    spaced = found[0].startswith("{ ") or found[0].endswith(" }")
    return _literal(found)._replace(name=found["expression"].strip(), spaced=spaced)


def _brace(found: re.Match[str]) -> Piece:
    name, spec = found["field"].replace(" ", ""), found["spec"] or ""
    if spec.lstrip(" ").startswith(","):  # A number's style and a column's width are the translator's choice.
        spec = "".join(re.findall("date|time", spec)[:1])
    elif re.search("%[A-Za-z]|yy|MM|dd|mm", spec):  # So is the form of a date.
        spec = ""
    sign = found["sign"].strip("#")  # "#{n}" is as often "number {n}" as it is Ruby.
    key = f"{sign}{{{found['opening'].strip()}{name}{re.sub('[0-9]', '', spec)}{found['closing'].strip()}"
    padded = found["opening"][-1:].isspace() or found["closing"][0].isspace()
    spaced = " " in found["field"] or (padded and not name.startswith(("$", "-")))  # Fluent pads its own.
    sure = bool(re.match(r"[$.@-]?\w", name) or not (name or padded)) and not spec.startswith(": ")
    return _piece(found, key, name, sure, spaced)


def _printf(found: re.Match[str]) -> Piece:
    name, kind = found["index"] or found["name"] or found["ruby"] or "", found["type"].replace("i", "d")
    if name:
        in_prose = (
            found["name"] and " " in found[0] and (_follows_number(found) or kind not in "sdfr")
        )  # "20 % (2019) sind"
        glued = " " in found[0] and found.string[found.end() : found.end() + 1].isalpha()
        return _piece(found, f"%{name}|{kind}", name, not (in_prose or glued), " " in found[0])
    if kind in "mn":  # They take no argument in order: the error's text in C, the count in Qt.
        return _piece(found, f"%{kind}", sure=_is_printf(found))
    return _piece(found, f"%|{kind}", sure=_is_printf(found))


def _is_printf(found: re.Match[str]) -> bool:
    """Whether it is no percentage with an ending, such as `100%ig`, `5%-os`, or Turkish `%10dan`."""
    before, after = (
        found.string[max(found.start() - 1, 0) : found.start()],
        found.string[found.end() : found.end() + 1],
    )
    if before.isdigit() or re.fullmatch(r"%(?:\d+'\w+|\d+[eo]|'\w|\.\w)", found[0]):
        return False
    if after.isalpha() or after in ("'", "’"):
        plain = re.fullmatch(r"%(?:[sd@]|l+[du]|0\dd|\.\df)", found[0])
        return not _follows_number(found) and bool(plain or after > "\u024f")
    return not (_follows_number(found) and "-" in found[0])


def _apart(found: re.Match[str]) -> Piece:
    return _piece(found, f"%|{found['letter']}", sure=False, spaced=True)


def _numbered(found: re.Match[str]) -> Piece:
    """Qt's `%1`, or `$1`. One text alone does not tell them from a percentage or a price."""
    return _piece(found, found["mark"][0] + found["number"], sure=False, spaced=" " in found[0])


_READERS: dict[str, Callable[[re.Match[str]], Piece]] = {
    "double": _double,
    "brace": _brace,
    "printf": _printf,
    "apart": _apart,
    "numbered": _numbered,
}
