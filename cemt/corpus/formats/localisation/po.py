"""gettext's PO files. polib reads them, and the copy gets its comments and flags line by line."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import polib

from cemt.corpus.formats.input import Input, option
from cemt.corpus.formats.localisation.notes import AUTHOR, ReviewMark, Verdict, by_unit, has_passed
from cemt.corpus.formats.localisation.plurals import numbers_by_form, optional_placeholders, source_of_form
from cemt.corpus.formats.localisation.segments import Segment, Status, in_lists
from cemt.corpus.languages import Languages, declared, tag_of
from cemt.corpus.lists import Lists
from cemt.errors import InputError

_MARK = ReviewMark("fuzzy", lambda state: state == "fuzzy")
_LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_VALID_LINE = re.compile(r'\ufeff?\s*(#.*|((msg[a-z_]+(\[\d\])?)\s*)?"(?:[^"\\]++|\\.)*+"\s*)?', re.DOTALL)
_FIRST_KEYWORD = re.compile(r"\ufeff?\s*msg(ctxt|id)\b")
_OUR_COMMENT = re.compile(rf"\s*# ({AUTHOR}(: |, segment ).*)")
# polib drops a last entry that has no translation in silence, unless another follows.
_LAST_ENTRY = ['#~ msgid "end"', '#~ msgstr ""']
_MEND = "Mend it, or check that the file is whole: `msgfmt -c` says more."


class _Text(str):
    """A text that polib splits into these lines. Python would also end one at U+2028, inside a string."""

    lines: list[str]

    def splitlines(self, keepends: bool = False) -> list[str]:
        return self.lines


def _lines(file: Input) -> tuple[list[str], str]:
    """Return the file's lines with their ends, and its encoding: the header's, unless the user names one."""
    data = file.data()
    encoding = polib.detect_encoding(data) if file.encoding == "utf-8" else file.encoding
    try:
        return _LINE.findall(data.decode(encoding)), encoding
    except UnicodeDecodeError as error:
        remedy = f"Mend the header's charset, or give {option('encoding', 'NAME')}."
        raise file.error(
            data.count(b"\n", 0, error.start) + 1, f"this is not {encoding} text. {remedy}"
        ) from None
    except LookupError:
        raise InputError(f"{encoding!r} is not a known encoding of text. Give one such as latin-1.") from None


def _catalogue(lines: list[str], file: Input) -> polib.POFile:
    for number, line in enumerate(lines, 1):
        if not _VALID_LINE.fullmatch(line):
            raise file.error(number, f"this is no comment, and no whole string of a PO file. {_MEND}")
    text = _Text("\n")
    text.lines = lines + _LAST_ENTRY
    try:
        return polib.pofile(text, encoding="utf-8")
    except OSError as error:
        place = re.search(r"\(line (\d+)\)", str(error))
        number = min(int(place[1]), len(lines)) if place else 1
        raise file.error(number, f"this entry is incomplete. {_MEND}") from None


def read_po(file: Input) -> Iterator[Lists]:
    """Read each message and plural form. The key is the `msgid`, after any context and a `|`."""
    return in_lists(_segments(file), file.name)


def _segments(file: Input) -> Iterator[Segment]:
    catalogue = _catalogue(_lines(file)[0], file)
    languages = _languages(catalogue.metadata, Path(file.path))
    numbers = numbers_by_form(rule := catalogue.metadata.get("Plural-Forms", ""))
    for entry, following in pairwise(catalogue):
        if entry.obsolete:
            continue
        key = entry.msgid if entry.msgctxt is None else f"{entry.msgctxt}|{entry.msgid}"
        line = max(entry.linenum or 1, 1)
        place = None, languages, line, line - 1, (following.linenum or 1) - 1
        status = Status.WAITING if entry.fuzzy else Status.CONFIRMED
        passed = bool(entry.tcomment) and not entry.fuzzy and has_passed(entry.tcomment.splitlines())
        if not entry.msgstr_plural:
            yield Segment(entry.msgid, entry.msgstr, key, None, *place, 0, status, passed)
            continue
        # Translation platforms add forms for fractions, which gettext never shows.
        for form in sorted(numbers if rule else numbers.keys() & entry.msgstr_plural.keys()):
            source = source_of_form(entry.msgid, entry.msgid_plural, numbers[form])
            optional = " ".join(optional_placeholders(entry.msgid_plural, numbers[form]))
            text = entry.msgstr_plural.get(form, "")
            yield Segment(source, text, key, str(form), *place, form, status, passed, optional)


def _languages(header: dict[str, str], path: Path) -> Languages:
    """A catalogue without the header `Language` may lie in its language's folder, as in de/LC_MESSAGES."""
    by_folder = path.parent.parent.name if path.parent.name == "LC_MESSAGES" else None
    return declared(header.get("X-Source-Language"), tag_of(header.get("Language")) or by_folder)


def annotate_po(file: Input, verdicts: Iterable[Verdict]) -> Iterator[bytes]:
    """Yield the annotated copy."""
    lines, encoding = _lines(file)
    newline = lines[0][len(lines[0].rstrip("\r\n")) :] if lines else ""
    mark = "\ufeff" if lines and lines[0].startswith("\ufeff") else ""
    lines[:1] = [line.removeprefix(mark) for line in lines[:1]]
    copy, position = [mark], 0
    for unit in by_unit(verdicts):
        start, end = unit[0][:2]
        keyword = next(index for index in range(start, end) if _FIRST_KEYWORD.match(lines[index]))
        # Without its quotation marks, an entry is the same however a tool wraps its lines.
        text = "".join(line for line in lines[keyword:end] if not line.startswith("#")).replace('"', "")
        copy += lines[position:start] + _annotated(lines[start:keyword], text, unit, newline)
        position = keyword
    yield "".join(copy + lines[position:]).encode(encoding, "replace")


def _annotated(comments: list[str], text: str, verdicts: list[Verdict], newline: str) -> list[str]:
    """Return an entry's comments with new notes, and with or without `fuzzy`, in gettext's order."""
    old_notes = [match[1] for line in comments if (match := _OUR_COMMENT.match(line))]
    comments = [line for line in comments if not _OUR_COMMENT.match(line)]
    flag_lines = [index for index, line in enumerate(comments) if line.lstrip().startswith("#,")]
    fuzzy = [index for index in flag_lines if "fuzzy" in map(str.strip, comments[index].split(","))]
    state, notes = _MARK.renew("fuzzy" if fuzzy else "translated", text, old_notes, verdicts)
    if state == "fuzzy" and not fuzzy:
        if flag_lines:
            comments[flag_lines[0]] = comments[flag_lines[0]].replace("#,", "#, fuzzy,", 1)
        else:
            comments.insert(_first_of(comments, "#|"), f"#, fuzzy{newline}")
    elif state != "fuzzy" and fuzzy:
        rest = re.sub(r",\s*fuzzy\b", "", comments[fuzzy[0]])
        comments[fuzzy[0] : fuzzy[0] + 1] = [rest] if "," in rest else []
    index = _first_of(comments, "#.", "#:", "#,", "#|")
    return [*comments[:index], *(f"# {note}{newline}" for note in notes), *comments[index:]]


def _first_of(comments: list[str], *starts: str) -> int:
    return next(
        (index for index, line in enumerate(comments) if line.lstrip().startswith(starts)), len(comments)
    )
