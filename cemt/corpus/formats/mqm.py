"""Google's MQM files (Freitag et al., 2021): a row for each error that a rater marked in a translation.

A segment becomes a list with a hypothesis for each system. Its rating is minus the weighted sum of its
errors, averaged over its raters. A word is BAD if any rater's error touches it.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import orjson
import pyarrow as pa

from cemt.corpus.batch import Label
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.marked_text import MarkedText, Span
from cemt.corpus.formats.order import on_disk
from cemt.corpus.formats.table import named_system_scores
from cemt.corpus.formats.table_header import TITLE_ROWS, Header, likeliest_header
from cemt.corpus.formats.table_rows import QUOTED_CELL, Row, in_blocks, is_quoted, read_rows
from cemt.corpus.lists import ErrorSpans, Lists
from cemt.corpus.spans import Spans
from cemt.ops.ragged import offsets_of

_REQUIRED = "system", "rater", "source", "target", "category", "severity"
# The patterns of the other columns' names: the document, and the segment's number in it and in the file.
_IDS = {"doc": "doc", "doc_id": "doc(seg)?id", "seg_id": "(global)?segid"}
_SEVERITY_WEIGHTS = {"major": 5.0, "minor": 1.0, "neutral": 0.0, "noerror": 0.0}
_NON_TRANSLATION_WEIGHT, _MINOR_PUNCTUATION_WEIGHT = 25.0, 0.1
_BY_SEGMENT = (
    "SELECT min(line) OVER (PARTITION BY segment) AS first, line, cells FROM rows ORDER BY first, line"
)
_COPIES_DIFFER = (
    "the raters' copies of a translation differ, as some hold corrections. A copy that was marked as having "
    "no error is read, or else the shortest."
)


def is_mqm(file: Input) -> bool:
    """Whether the header has the columns of an MQM file."""
    if not any("severity" in line.lower() for line in file.head[: TITLE_ROWS + 1]):
        return False
    return set(_REQUIRED) <= _columns(likeliest_header(file)).keys()


def mqm_labels(file: Input) -> Label:
    """The labels that an MQM file gives."""
    return Label.RATING | Label.TAGS | Label.SOURCE_TAGS


def read_mqm(file: Input) -> Iterator[Lists]:
    """Read the segments in the order of their first rows. The rows are grouped on disk."""
    if not file.shows(r"\S"):
        return
    table = _Table(file)
    with on_disk(table.rows_to_sort(), "segment, line, cells") as database:
        segments = (
            (Row(0, line, orjson.loads(cells)) for _, line, cells in rows)
            for _, rows in groupby(database.execute(_BY_SEGMENT), itemgetter(0))
        )
        for block in filter(None, in_blocks(segments, file)):
            yield _lists([table.translations(rows) for rows in block], table)


def _columns(header: Header) -> dict[str, int]:
    patterns = {name: name for name in _REQUIRED} | _IDS
    return {name: indices[0] for name, pattern in patterns.items() if (indices := header.matching(pattern))}


def _letters(name: str) -> str:
    """A category or severity as it is compared: the files spell `No-error` and others in several ways."""
    return re.sub(r"[^a-z/]", "", name.lower())


class _Error(NamedTuple):
    """One row. Its severity may also say that the rater found no error."""

    line: int
    cells: dict[str, str]
    category: str
    severity: str
    source: MarkedText
    target: MarkedText

    @property
    def weight(self) -> float:
        if self.category == "nontranslation":
            return _NON_TRANSLATION_WEIGHT
        if (self.category, self.severity) == ("fluency/punctuation", "minor"):
            return _MINOR_PUNCTUATION_WEIGHT
        return _SEVERITY_WEIGHTS[self.severity]


def _is_omission(category: str) -> bool:
    return category.rpartition("/")[2] == "omission"


@dataclass(frozen=True)
class _Translation:
    """What all the raters say of one system's translation of one segment."""

    line: int
    cells: dict[str, str]  # the system, the ids, and the source and the target without marks
    rating: float
    errors: list[Span]
    omissions: list[Span] | None  # in the source; None if a rater did not show what is missing


class _Table:
    """The rows of one file."""

    def __init__(self, file: Input) -> None:
        self.file = file
        self.header = likeliest_header(file)
        self.columns = _columns(self.header)
        if missing := [name for name in _REQUIRED if name not in self.columns]:
            message = f"there is no column {missing[0]!r}. An MQM file has {', '.join(_REQUIRED)}."
            raise file.error(self.header.row + 1, message)
        self.quoted = is_quoted(file, self.header)
        self._omissions: Counter[bool] = Counter()  # by whether they are marked in the source
        self._source_quotes: Counter[bool] = Counter()  # sources with quotes, by whether all are doubled

    def rows_to_sort(self) -> Iterator[tuple[bytes, int, bytes]]:
        """Each row's segment, line and cells. Reading them also learns the conventions of the file."""
        for row in read_rows(self.file, self.header, self.quoted):
            cells = {name: self._unquoted(row.cells[index]) for name, index in self.columns.items()}
            if not any(map(str.strip, cells.values())):
                continue
            if _letters(cells["severity"]) not in _SEVERITY_WEIGHTS:
                message = (
                    f"the severity is {cells['severity'][:40]!r}. Write Major, Minor, Neutral or No-error."
                )
                raise self.file.error(row.line, message)
            source = MarkedText.parse(cells["source"])
            if _is_omission(_letters(cells["category"])):
                self._omissions[bool(source.spans)] += 1
            if '"' in source.text:
                self._source_quotes['"' not in source.text.replace('""', "")] += 1
            yield orjson.dumps(_key(cells) or source.text), row.line, orjson.dumps(list(cells.values()))

    def _unquoted(self, cell: str) -> str:
        is_quoted_alone = not self.quoted and cell.startswith('"') and re.match(QUOTED_CELL, cell)
        return cell[1:-1].replace('""', '"') if is_quoted_alone else cell

    def translations(self, rows: Iterable[Row]) -> list[_Translation]:
        """Join the rows of a segment by system. All of `rows_to_sort` must have been read."""
        by_system = defaultdict(list)
        for error in map(self._error, rows):
            by_system[error.cells["system"].strip()].append(error)
        sources = Counter(error.source.text for errors in by_system.values() for error in errors)
        [(source, _)] = sources.most_common(1)
        return [self._translation(system, source, errors) for system, errors in by_system.items()]

    def _error(self, row: Row) -> _Error:
        cells = dict(zip(self.columns, row.cells, strict=True))
        # One published file doubles every quotation mark of its sources, with none around the cell.
        source = cells["source"] if self._source_quotes[False] else cells["source"].replace('""', '"')
        category, severity = _letters(cells["category"]), _letters(cells["severity"])
        return _Error(
            row.line, cells, category, severity, MarkedText.parse(source), MarkedText.parse(cells["target"])
        )

    def _translation(self, system: str, source: str, errors: list[_Error]) -> _Translation:
        text = min(
            errors, key=lambda error: (error.severity != "noerror", len(error.target.text))
        ).target.text
        if any(error.target.text != text for error in errors):
            self.file.warn_once(errors[0].line, _COPIES_DIFFER)
        raters = {error.cells["rater"].strip() for error in errors}
        weighted = [error for error in errors if error.weight]
        omissions = [error.source for error in weighted if _is_omission(error.category)]
        # Where a file marks omissions in the target, only those without any would have source tags, all OK.
        has_source_tags = self._omissions[True] >= self._omissions[False] and all(
            omission.spans for omission in omissions
        )
        ids = {name: errors[0].cells[name] for name in _IDS if name in self.columns}
        return _Translation(
            errors[0].line,
            {"system": system, **ids, "source": source, "target": text},
            round(0.0 - sum(error.weight for error in weighted) / len(raters), 9),
            [span for error in weighted for span in _target_spans(error, text)],
            [span for omission in omissions for span in omission.spans_in(source)]
            if has_source_tags
            else None,
        )


def _target_spans(error: _Error, text: str) -> list[Span]:
    """An error's spans in the text. A correction that the text lacks counts for the word before it."""
    if error.category == "nontranslation":  # It is an error of the whole segment.
        return [(0, len(text))]
    spans = error.target.spans_in(text)
    if _is_omission(error.category) or error.target.text == text:
        return spans
    return [(max(min(start, end - 1), 0), end) for start, end in spans]


def _key(cells: dict[str, str]) -> str:
    """A segment's id. It is by document if it can be: one file has two numberings in `seg_id`."""
    document, in_document, in_file = (cells.get(name, "").strip() for name in _IDS)
    number = in_document if document and in_document else in_file
    return f"{document}:{number}" if document and number else number


def _lists(segments: list[list[_Translation]], table: _Table) -> Lists:
    translations = [translation for segment in segments for translation in segment]
    columns = {
        name: pa.array([translation.cells[name] for translation in translations], pa.string())
        for name in translations[0].cells
    }
    lines = np.array([translation.line for translation in translations])
    lists = Lists(table.file.name, lines, offsets_of(list(map(len, segments))), columns["target"])
    lists.sources = columns["source"].take(lists.offsets[:-1])
    if table.columns.keys() & _IDS:
        keys = [_key(segment[0].cells) for segment in segments]
        lists.keys = pa.array([orjson.dumps(key) if key else None for key in keys], pa.string())
    if "doc" in columns:
        lists.documents = columns["doc"].take(lists.offsets[:-1])
    lists.systems = columns["system"]
    lists.scores = named_system_scores(lists)
    lists.ratings = np.array([translation.rating for translation in translations])
    lists.cells = pa.record_batch(columns | {"rating": pa.array(lists.ratings).cast(pa.string())})
    lists.error_spans = _error_spans([translation.errors for translation in translations])
    lists.omission_spans = _error_spans([translation.omissions for translation in translations])
    return lists


def _error_spans(by_hypothesis: list[list[Span] | None]) -> ErrorSpans:
    flat = [(row, *span) for row, spans in enumerate(by_hypothesis) for span in spans or ()]
    known = np.array([spans is not None for spans in by_hypothesis])
    return ErrorSpans(Spans(*np.array(flat, np.int64).reshape(-1, 3).T), known)
