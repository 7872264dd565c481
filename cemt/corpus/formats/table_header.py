"""Finding a table's header, and what each of its columns holds.

A column is read only if its name can mean one thing, or if the user says what it holds.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from cemt.corpus.formats.input import IF_PLAIN, Input, column_option
from cemt.errors import InputError

TITLE_ROWS = 4
# The names of each role, in lower case, without spaces, hyphens and underscores. A `score` may be the
# system's or a person's, so no name gives that role.
_NAMES = {
    "translation": r"hypothesis|hyp|translation|mt|machinetranslation|mtoutput|output|prediction",
    "source": r"source|src|original|sourcetext",
    "reference": r"(references?|ref)(\d*|[a-d]|translation)",
    "key": r"key",
    "document": r"doc(ument)?(id)?",
    "system": r"system",
    "rank": r"rank",
    "rating": r"rating",
    "tags": r"tags",
    "source_tags": r"(source|src)tags",
}
_TARGET, _ID = r"target|tgt|targettext", r"id|seg(ment)?id|sent(ence)?id"
Z_SCORE = r"zmean|zscore"  # WMT's names for people's standardised rating
_POST_EDIT = r"pe|postedit(s|ed|ing)?(text|translation|mt)?"
_NO_TEXT = r"[-+\d.,e%]*|yes|no|y|n|x|true|false|ok|bad|n/a"
_REGION = r"([-_][a-z]{4})?([-_]([a-z]{2}|\d{3})| ?\(.+\))?"  # as in zh-Hans-CN and English (US)
_SHAPE = (
    "Name the columns in the first row: `translation`, and perhaps `source`, `reference` and `key`. "
    f"Or say which is which, as in {column_option('translation')}."
)

Roles = dict[str, list[int]]  # the indices of the columns, by role


class Header(NamedTuple):
    """A table's header row: where it is, how the table is delimited, and its columns' names and roles."""

    row: int
    delimiter: str
    names: list[str]
    roles: Roles
    padded: bool  # whether a space follows each delimiter, as people type it
    by_order: list[str]  # the source's and the translation's names, if only their order says which is which

    def reader(self, lines: Iterable[str], quoted: bool = True) -> Any:
        """A `csv.reader` for lines of this table."""
        dialect: Any = {
            "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            "delimiter": self.delimiter,
        }
        return csv.reader(lines, strict=True, skipinitialspace=self.padded, **dialect)

    def matching(self, pattern: str) -> list[int]:
        """The indices of the columns whose names match, without their case, spaces and underscores."""
        return [index for index, name in enumerate(self.names) if re.fullmatch(pattern, _normalised(name))]

    def named(self, pattern: str) -> list[int]:
        """The indices of the columns that match and have no role yet."""
        taken = {index for indices in self.roles.values() for index in indices}
        return [index for index in self.matching(pattern) if index not in taken]

    @property
    def unread_post_edits(self) -> list[int]:
        """The indices of the columns that are named as post-edits and have no role."""
        return self.named(_POST_EDIT)


def _normalised(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _find_columns(names: Sequence[str], wanted: str) -> list[int]:
    exact = [n for n, name in enumerate(names) if name == wanted]
    return exact or [n for n, name in enumerate(names) if _normalised(name) == _normalised(wanted)]


@cache
def _language_codes() -> dict[str, str]:
    """The two-letter codes of ISO 639, by themselves and by their languages' names in lower-case English."""
    from babel import Locale

    names = {code: name for code, name in Locale("en").languages.items() if len(code) == 2}
    return {written.lower(): code for code, name in names.items() for written in (code, name)}


@cache
def _languages() -> re.Pattern[str]:
    return re.compile(rf"({'|'.join(map(re.escape, _language_codes()))}){_REGION}", re.IGNORECASE)


def language_of(name: str) -> str | None:
    """The tag of the language that a column is named for, if any: `pt-BR`, or `de` for `German`."""
    if not (match := _languages().fullmatch(name.strip())):
        return None
    return _language_codes().get(match[1].lower(), "") + match[0][match.end(1) :].partition("(")[0].strip()


def _add_languages(header: Header) -> None:
    """Columns named for two languages, as in `id,en,de`, are the source and then the translation."""
    roles = header.roles
    languages = [n for n in header.named(".+") if _languages().fullmatch(header.names[n].strip())]
    certain = [
        n for n in languages if _normalised(header.names[n]) not in ("id", "no")
    ]  # Those may number rows.
    if len(languages) + ("source" in roles) + ("translation" in roles) > 2:
        languages = certain
    if "translation" in roles:
        candidates = [n for n in certain if n < roles["translation"][0]]
        roles |= {"source": candidates} if len(candidates) == 1 else {}
    elif len(sides := [*roles.get("source", []), *languages]) == 2 and (languages[1:] or sides[0] < sides[1]):
        roles |= {"source": sides[:1], "translation": sides[1:]}
        header.by_order.extend(header.names[n] for n in sides if len(languages) == 2)


def _add_roles(header: Header, user_columns: Mapping[str, Sequence[str]], by_language: bool) -> None:
    """Give the columns their roles, first as the user chose. An empty name chooses no column for its role."""
    roles = header.roles

    def add(role: str, pattern: str) -> None:
        if role not in user_columns and role not in roles and (indices := header.named(pattern)):
            roles[role] = indices

    for role, names in user_columns.items():
        if indices := [index for name in names if name for index in _find_columns(header.names, name)]:
            roles[role] = indices
    for role, pattern in _NAMES.items():
        add(role, pattern)
    add("reference" if "translation" in roles or "translation" in user_columns else "translation", _TARGET)
    add("reference", _POST_EDIT)
    add("rating", Z_SCORE)
    missing = {"source", "translation"} - roles.keys()
    if by_language and missing and missing.isdisjoint(user_columns) and len(header.names) > 1:
        _add_languages(header)
    add("key", _ID)


def _ending(file: Input) -> str | None:
    return match[1] if (match := re.search(r"\.([ct]sv)(\.\w+)?$", file.name.lower())) else None


def _best_of(candidates: Iterable[Header]) -> Header:
    """The first of the headers that give the most columns a role."""
    return max(candidates, key=lambda header: (len(header.roles), len(header.names) > 1, bool(header.names)))


def likeliest_header(file: Input) -> Header:
    """The row, among the first few, that gives the most columns a role under any delimiter."""
    candidates = [Header(0, ",", [], {}, False, [])]
    for row, line in enumerate(file.head[: TITLE_ROWS + 1]):
        for delimiter in "\t,;":
            header = Header(
                row, delimiter, [], {}, 0 < line.count(f"{delimiter} ") == line.count(delimiter), []
            )
            with suppress(csv.Error):
                header.names.extend(next(header.reader([line]), []))
            _add_roles(header, file.columns, bool(_ending(file) or file.columns) or not header.padded)
            candidates.append(header)
    best = _best_of(candidates)
    # No delimiter shows, but a CSV's cells may be quoted.
    if len(best.names) == 1 and _ending(file) != "tsv":
        others = (best._replace(delimiter=delimiter) for delimiter in ",;")
        return next((header for header in others if fits(file, header, True)), best)
    return best


def sheet_header(first_rows: list[list[str]], columns: Mapping[str, Sequence[str]]) -> Header:
    """The row, among the first few of a sheet, that gives the most columns a role."""
    candidates = [Header(row, ",", names, {}, False, []) for row, names in enumerate(first_rows)]
    for header in candidates:
        _add_roles(header, columns, by_language=True)
    return _best_of(candidates)


def _is_in_step(file: Input) -> bool:
    """Whether the file has as many lines as those beside it, and so none to spare for a header."""
    lines, sentences = file.count(file.path), file.sentences()
    return bool(lines and sentences and lines[0] in sentences)


def _holds_no_text(file: Input, header: Header, index: int) -> bool:
    """Whether the first rows have only numbers or flags in a column."""
    cells: list[str] = []
    with suppress(csv.Error):
        rows = header.reader(file.head[header.row + 1 :], header.delimiter != "\t")
        cells.extend(row[index].strip() for row in rows if len(row) > index)
    return any(cells) and all(re.fullmatch(_NO_TEXT, cell, re.IGNORECASE) for cell in cells)


def fits(file: Input, header: Header, quoted: bool) -> bool:
    """Whether the first rows are as wide as the header. The last may be cut off."""
    widths: set[int] = set()
    rows = header.reader([f"{line}\n" for line in file.head[header.row :]], quoted)
    try:
        widths.update(len(row) for row in rows if len(row) > 1 or "".join(row).strip())
    except csv.Error:
        return widths == {len(header.names)} and rows.line_num == len(file.head) - header.row > 100
    return widths == {len(header.names)}


def is_table(file: Input) -> bool:
    """Whether a file is a table. An error, if it may be one and its header does not settle that."""
    header = likeliest_header(file)
    ending = _ending(file)
    if file.columns or (ending and "translation" in header.roles):
        return True
    if header.padded and header.roles and not ending and _is_in_step(file):
        return False
    below = [line for line in file.head[header.row + 1 :] if line.strip()]
    if not ending and any(map(str.strip, file.head[: header.row])):
        # Titles above a header are a spreadsheet's, whose rows are all as wide. Else it is a line of text.
        regular = not header.padded and (fits(file, header, True) or fits(file, header, False))
        return len(header.roles) > 1 and regular and bool(below)
    if len(header.roles) > 1 and (not below or '"' in below[0] or header.delimiter in below[0]):
        return True
    rows = header.roles and header.names[1:] and below and (len(header.roles) > 1 or fits(file, header, True))
    if rows or (ending and file.shows(r"\t" if ending == "tsv" else "[,;\t]")):
        raise InputError(f"{file.name} may be a table. {_SHAPE} {IF_PLAIN}")
    return False


def check_roles(header: Header, file: Input, other_remedy: str = "") -> None:
    """Refuse a header that lacks a column which the user named, or leaves open which is the translation."""
    for role, names in file.columns.items():
        for name in names:
            if name and not _find_columns(header.names, name):
                choices = ", ".join(repr(name[:40]) for name in header.names[:30])
                message = f"there is no column {name!r} for the {role}. Choose among {choices}."
                raise file.error(header.row + 1, message)
    if "translation" not in header.roles:
        raise file.error(header.row + 1, f"no column holds the translations. {_SHAPE} {other_remedy}".strip())
    for role in "translation", "source":
        if len(indices := header.roles.get(role, [])) > 1:
            message = f"columns {indices[0] + 1} and {indices[1] + 1} could both be the {role}."
            raise file.error(header.row + 1, f"{message} Choose one with {column_option(role)}.")


def header_of(file: Input) -> Header:
    """The header of a file that is a table. It must show which column holds the translations."""
    header = likeliest_header(file)
    check_roles(header, file, IF_PLAIN)
    [index] = header.roles["translation"]
    references = header.roles.get("reference", [])
    has_target = any(re.fullmatch(_TARGET, _normalised(header.names[n])) for n in references)
    if has_target and "translation" not in file.columns and _holds_no_text(file, header, index):
        message = f"the column {header.names[index]!r} is named as a translation, but holds numbers or flags."
        raise file.error(
            header.row + 1, f"{message} Choose the translations with {column_option('translation')}."
        )
    return header
