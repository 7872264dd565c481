"""Finding placeholders: printf's, those in braces, and those that start with a dollar sign.

The key of `%(n)d` is `%n|d`, and that of `%d` is `%|d`; `{0:.2f}` has `{0:.f}`.
Each pattern allows the spaces that a tokeniser or a careless translation puts in.
"""

import re
from collections.abc import Callable

from cemt.checks.inline.pieces import Piece, looks_tokenised

_FORMAT = r"[-+#0']{0,3}(?:\d{1,3}|\*(?:\d\$)?)?(?:\.(?:\d{1,4}|\*(?:\d\$)?)?)?"
_TYPE = r"(?:hh?|ll?|[Lqjzt]|I64)?[diouxX]|[lL]?[feEgG]|l?[sc]|[@pnrSm]|[vqwt]"  # The last are Go's.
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
    """Return the placeholders of a text, including whatever may be one."""
    if "%" not in text and "{" not in text and "$" not in text:
        return []
    tokenised = "% " in text and looks_tokenised(text)
    pieces = []
    for match in re.finditer(_ANY, text):
        piece = _READERS.get(str(match.lastgroup), _literal)(match)
        if match.lastgroup == "apart" and tokenised and not _follows_number(match):
            piece = piece._replace(sure=True)
        pieces.append(piece)
    return pieces


def _piece(match: re.Match[str], key: str, name: str = "", sure: bool = True, spaced: bool = False) -> Piece:
    return Piece("placeholder", match[0], *match.span(), key, name, sure, spaced)


def _follows_number(match: re.Match[str]) -> bool:
    return match.string[max(match.start() - 2, 0) : match.start()].rstrip()[-1:].isdigit()


def _literal(match: re.Match[str]) -> Piece:
    key = re.sub(r"""\s|"[^"]*"|'[^']*'""", "", match[0])  # A template's strings may be translated.
    return _piece(match, key, sure=key != "%%")


def _double(match: re.Match[str]) -> Piece:
    spaced = match[0].startswith("{ ") or match[0].endswith(" }")
    return _literal(match)._replace(name=match["expression"].strip(), spaced=spaced)


def _brace(match: re.Match[str]) -> Piece:
    name = match["field"].replace(" ", "")
    spec = match["spec"] or ""
    if spec.lstrip(" ").startswith(","):  # A number's style and a column's width are the translator's choice.
        spec = "".join(re.findall("date|time", spec)[:1])
    elif re.search("%[A-Za-z]|yy|MM|dd|mm", spec):  # So is the form of a date.
        spec = ""
    sign = match["sign"].strip("#")  # "#{n}" is as often "number {n}" as it is Ruby.
    key = f"{sign}{{{match['opening'].strip()}{name}{re.sub('[0-9]', '', spec)}{match['closing'].strip()}"
    padded = match["opening"][-1:].isspace() or match["closing"][0].isspace()
    spaced = " " in match["field"] or (padded and not name.startswith(("$", "-")))  # Fluent's are padded.
    sure = bool(re.match(r"[$.@-]?\w", name) or not (name or padded)) and not spec.startswith(": ")
    return _piece(match, key, name, sure, spaced)


def _printf(match: re.Match[str]) -> Piece:
    name = match["index"] or match["name"] or match["ruby"] or ""
    kind = match["type"].replace("i", "d")
    if name:
        in_prose = (
            match["name"] and " " in match[0] and (_follows_number(match) or kind not in "sdfr")
        )  # "20 % (2019) sind"
        glued = " " in match[0] and match.string[match.end() : match.end() + 1].isalpha()
        return _piece(match, f"%{name}|{kind}", name, not (in_prose or glued), " " in match[0])
    if kind in "mn":  # They take no argument in order: the error's text in C, the count in Qt.
        return _piece(match, f"%{kind}", sure=_is_printf(match))
    return _piece(match, f"%|{kind}", sure=_is_printf(match))


def _is_printf(match: re.Match[str]) -> bool:
    """Return whether a match is printf's, and not a percentage with an ending: `100%ig`, `%10dan`."""
    before = match.string[max(match.start() - 1, 0) : match.start()]
    after = match.string[match.end() : match.end() + 1]
    if before.isdigit() or re.fullmatch(r"%(?:\d+'\w+|\d+[eo]|'\w|\.\w)", match[0]):
        return False
    if after.isalpha() or after in ("'", "’"):
        plain = re.fullmatch(r"%(?:[sd@]|l+[du]|0\dd|\.\df)", match[0])
        return not _follows_number(match) and bool(plain or after > "\u024f")
    return not (_follows_number(match) and "-" in match[0])


def _apart(match: re.Match[str]) -> Piece:
    return _piece(match, f"%|{match['letter']}", sure=False, spaced=True)


def _numbered(match: re.Match[str]) -> Piece:
    """Read Qt's `%1`, or `$1`, as doubtful: in one text alone they may be a percentage or a price."""
    return _piece(match, match["mark"][0] + match["number"], sure=False, spaced=" " in match[0])


_READERS: dict[str, Callable[[re.Match[str]], Piece]] = {
    "double": _double,
    "brace": _brace,
    "printf": _printf,
    "apart": _apart,
    "numbered": _numbered,
}
