"""Rules that translate a number, a date or an address as one unit.

The rules are not written for any language. They learn from the training text how each side writes a number,
and how a date of the source is written in the target. What they have not seen, they copy.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass, field
from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc
import regex

from cemt.errors import InputError

_SPACE = r"[ \xa0\u2009\u202f]"
_DASH, _MARK = r"[-\u2013]", r"[-\u2013.,:/]"
_DAY = rf"(?<![\d.,]|\d{_MARK})\b(?<day>[0-2]?\d|3[01])"
_YEAR = rf"(?<year>[12]\d{{3}})(?!{_MARK}?\d)\b"
_MONTH = r"\p{L}[\p{L}\p{M}]{1,15}\.?"
_DATE = regex.compile(
    rf"{_DAY}(?: ?\.)?(?: {_MONTH}){{1,3}}(?: ?,)? {_YEAR}|\b{_MONTH} {_DAY}(?: ?,)? {_YEAR}"
)
# After a word, a dash is a hyphen and a point is a full stop. Chinese has no space before a sign.
_SIGN = r"(?<![^\s\p{Ps}\p{Sm}\p{Sc}])[-+±\u2013\u2212]?\.?|(?<=\p{Han})[-+\u2212]"
_DIGITS = rf"(?:(?<!\p{{Cased}}|\d[.,:/])\d{{1,3}}{_SPACE}\d{{3}}(?:{_SPACE}\d+)*(?!\d)|\d+)"
_NUMBER = regex.compile(
    rf"\+\d+(?:{_SPACE}\d+)+(?:{_MARK}\d+)*"  # a telephone number, which has no value
    rf"|(?<sign>{_SIGN})?(?<value>{_DIGITS}(?:{_MARK}{_DIGITS})*)(?<tail>[eE][-+]\d+|\p{{No}}*)"
)
_ADDRESS = regex.compile(
    r"(?<![\w.+-])(?:(?:https?://|www\.)[!#-;=?-~]*[A-Za-z\d/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+)"
)
_AMOUNTS = {
    decimal: regex.compile(
        rf"(?<integer>\d+|[1-9]\d{{0,2}}(?<group>[{group}]|{_SPACE})\d{{3}}(?:\g<group>\d{{3}})*)"
        rf"(?:[{decimal}](?<fraction>\d+))?"
    )
    for decimal, group in (".,", ",.")
}
_SLOTS = {"day": "\x01", "year": "\x02"}
ANY_NUMBER = r"^\p{Nd}+(?:[-.,:/]\p{Nd}+)*$"
_MAY_HAVE_MATCH = r"\pN|://|www\.|@"
_MIN_OCCURRENCES = 2


def _readings(number: str) -> dict[str, regex.Match]:
    """Parse a number with each decimal mark, and return the matches that succeed, by mark."""
    return {mark: match for mark, pattern in _AMOUNTS.items() if (match := pattern.fullmatch(number))}


def _texts_with_separators(texts: pa.Array) -> list[str]:
    """Return the texts in which two digits have a mark or a space between them."""
    return texts.filter(pc.match_substring_regex(texts, r"\d[^\pL]\d")).to_pylist()


@dataclass(frozen=True)
class NumberStyle:
    """A language's decimal mark and thousands separator; empty where its text does not show them."""

    decimal: str = ""
    group: str = ""

    @classmethod
    def fit(cls, texts: pa.Array) -> "NumberStyle":
        """Learn the marks from a text. One before three digits separates thousands; any other is decimal."""
        votes: Counter[str] = Counter()
        groups: Counter[str] = Counter()
        for number in (
            match["value"] or "" for text in _texts_with_separators(texts) for match in _NUMBER.finditer(text)
        ):
            readings = {
                mark: reading
                for mark, reading in _readings(number).items()
                if reading["group"] or reading["fraction"]
            }
            grouped = {mark: reading for mark, reading in readings.items() if reading["group"]}
            votes.update(list(marks) if len(marks := grouped or readings) == 1 else [])
            groups.update({reading["group"] for reading in grouped.values()})
        if votes.total() < _MIN_OCCURRENCES:
            return cls()
        # A comma counts for more, since times and section numbers have points in any language.
        decimal = "," if 4 * votes[","] > votes["."] else "."
        return cls(
            decimal, next((separator for separator, _ in groups.most_common() if separator != decimal), "")
        )


def _template(date: regex.Match) -> str:
    """Return the date with placeholders for its day and year."""
    text = date[0]
    for start, end, name in sorted(((*date.span(name), name) for name in _SLOTS), reverse=True):
        text = text[: start - date.start()] + _SLOTS[name] + text[end - date.start() :]
    return text


def _date_key(date: regex.Match) -> str:
    return normalize("NFC", _template(date).lower())


@dataclass(frozen=True)
class Rules:
    """What was learnt of dates and numbers: date templates, and the number style of each side."""

    dates: Mapping[str, str] = field(default_factory=dict)  # from a source template to a target one
    source: NumberStyle = NumberStyle()
    target: NumberStyle = NumberStyle()

    def __post_init__(self) -> None:
        for value in *self.dates.values(), *astuple(self.source), *astuple(self.target):
            if not isinstance(value, str):
                raise InputError(f"The rules hold {value!r}. Give each date and mark as a string.")

    @classmethod
    def fit(cls, sources: pa.Array, targets: pa.Array) -> "Rules":
        """Learn from parallel text. Two dates in a sentence pair correspond if their day and year agree."""
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        may_have_date = pc.match_substring_regex(sources, r"\d.* [12]\d{3}")
        for source, target in zip(
            sources.filter(may_have_date).to_pylist(), targets.filter(may_have_date).to_pylist(), strict=True
        ):
            for source_date in _DATE.finditer(source):
                for target_date in _DATE.finditer(target):
                    if all(int(source_date[name]) == int(target_date[name]) for name in _SLOTS):
                        seen[_date_key(source_date)][_template(target_date)] += 1
        best = {key: counts.most_common(1)[0] for key, counts in seen.items()}
        dates = {key: template for key, (template, count) in best.items() if count >= _MIN_OCCURRENCES}
        return cls(dates, NumberStyle.fit(sources), NumberStyle.fit(targets))

    def apply(self, texts: pa.Array) -> Iterator[tuple[int, tuple[int, int], str]]:
        """Yield the row, character span and translation of each match. Of overlapping ones, use the first."""
        for row in pc.indices_nonzero(pc.match_substring_regex(texts, _MAY_HAVE_MATCH)).to_pylist():
            text = texts[row].as_py()
            for match in _ADDRESS.finditer(text):
                yield row, match.span(), match[0]
            for match in _DATE.finditer(text):
                if template := self.dates.get(_date_key(match)):
                    yield (
                        row,
                        match.span(),
                        template.translate({ord(_SLOTS[name]): match[name] for name in _SLOTS}),
                    )
            for match in _NUMBER.finditer(text):
                yield row, match.span(), self._number(match)

    def _number(self, match: regex.Match) -> str:
        """Translate an amount or a range of two, with its sign. Anything else is copied."""
        parts = regex.split(f"({_DASH})", match["value"] or "")
        if not match["value"] or len(parts) > 3 or "." in (match["sign"] or ""):
            return match[0]
        parts[::2] = map(self._amount, parts[::2])
        return (match["sign"] or "") + "".join(parts) + match["tail"]

    def _amount(self, number: str) -> str:
        """Rewrite a number in the target's style, if it can be read in only one way."""
        readings = [
            reading for mark, reading in _readings(number).items() if self.source.decimal in ("", mark)
        ]
        if not self.target.decimal or len({reading["fraction"] for reading in readings}) != 1:
            return number
        integer, fraction = readings[0]["integer"], readings[0]["fraction"]
        if group := readings[0]["group"]:
            if group.isspace() and self.source.decimal == "." and not self.source.group.isspace():
                return number  # two numbers, side by side
            integer = integer.replace(group, self.target.group or (group if group.isspace() else ""))
        return integer + (self.target.decimal + fraction if fraction else "")
