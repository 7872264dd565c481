"""The `|||` family: Moses, cdec and Joshua, and lists with unnamed scores and no total.

id ||| text [||| scores [||| total [||| phrase alignment] [||| word alignment] [||| tokenize=HOW]]]
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus.formats.fields import (
    NUMBER,
    by_id,
    field,
    head_fields,
    links_of,
    numbers,
    split_fields,
    tokens_of,
)
from cemt.corpus.formats.input import Input
from cemt.corpus.lists import Lists, Scores
from cemt.corpus.vocabulary import Vocabulary
from cemt.ops.hashing import distinct, pair
from cemt.ops.ragged import Ragged, offsets_of

_TOKENIZE = re.compile(r"\s*tokenize=(unicode|none)\s*")
_SPAN_MARK = re.compile(r"(?:^| )\|(\d+-\d+)(?:,[^|]*)?\|(?= |$)")


def is_moses(file: Input) -> bool:
    """Whether the first line starts with an id and `|||`."""
    return any(len(first) > 1 and first[0].isdigit() for first in head_fields(file)[:1])


def read_moses(file: Input) -> Iterator[Lists]:
    """Read N-best lists in the layout that their first lines show."""
    layout = None
    for block, offsets in by_id(file):
        rows = split_fields(block, file, 2, "id ||| text ||| scores ||| total")
        layout = layout or _Layout(rows, file.name)
        yield layout.read(rows, block.lines, offsets)


class _Layout:
    """What the first lines of a file show of its fields."""

    def __init__(self, rows: pa.ListArray, file: str) -> None:
        self.file = file
        self.fields = len(rows[0])
        # A word alignment follows a phrase alignment, and is the finer. A fifth field of cdec is a number.
        named = _TOKENIZE.fullmatch(rows[0][-1].as_py()) if self.fields > 4 else None
        self.linked = named[1] if named else None
        extra = range(4, self.fields - bool(named))
        self.alignments = [i for i in extra if not re.fullmatch(NUMBER, rows[0][i].as_py())]
        # Whether the first of those links phrases. With one field, the first link tells.
        self.has_phrases: bool | None = len(self.alignments) > 1 or None
        self.has_span_marks: bool | None = (
            None  # whether the texts hold source spans; the first with words tells
        )
        self.scores = ScoreReader()

    def read(self, rows: pa.ListArray, lines: np.ndarray, offsets: np.ndarray) -> Lists:
        lists = Lists(self.file, lines, offsets, field(rows, 1), linked=self.linked)
        if self.has_span_marks is None and len(
            non_empty := pc.indices_nonzero(pc.binary_length(lists.texts))
        ):
            self.has_span_marks = bool(_SPAN_MARK.search(lists.texts[non_empty[0].as_py()].as_py()))
        if self.has_span_marks:
            lists.texts, spans = _unmark(lists.texts)
            lists.links = lists.phrases = links_of(spans, lists)
        for index in self.alignments:
            written = field(rows, index)
            lists.links = links_of(written, lists)
            if self.has_phrases is None and len(lists.links):
                self.has_phrases = pc.any(pc.match_substring(written, "=")).as_py()
            if self.has_phrases and index == self.alignments[0]:
                lists.phrases = lists.links
        if self.fields > 3:
            lists.totals = numbers(field(rows, 3), "total", lists)
        if self.fields > 2:
            lists.scores = self.scores.read(field(rows, 2), lists)
        return lists


class ScoreReader:
    """Reads the scores of one file."""

    def __init__(self) -> None:
        self.unnamed: int | None = None  # how many unnamed scores a line has

    def read(self, written: pa.Array, lists: Lists) -> Scores:
        """Read `Name= 1 2`, `name: 1 2`, `name=1` and bare numbers. A name's second value is `name:2`."""
        tokens, layout = tokens_of(written)
        halves = pc.split_pattern(tokens, "=", max_splits=1, reverse=True)
        bounds = np.asarray(halves.offsets)
        parts = halves.flatten()
        colon = np.asarray(pc.ends_with(tokens, ":"))
        named = colon | (np.diff(bounds) == 2)
        has_value = ~(colon | np.asarray(pc.ends_with(tokens, "=")))
        ids = layout.filter(has_value)
        values = numbers(parts.take(bounds[1:][has_value] - 1), "score", lists, ids.rows)

        labels = pc.dictionary_encode(pc.ascii_rtrim(parts.take(bounds[:-1][named]), ":"))
        label_of = np.full(len(tokens), len(labels.dictionary))  # The last label is that of unnamed scores.
        label_of[named] = labels.indices
        run_start = np.maximum.accumulate(
            np.where(named | (layout.positions == 0), np.arange(len(tokens)), 0)
        )[has_value]
        label = label_of[run_start]
        nth = np.arange(len(values)) - offsets_of(has_value)[run_start] + 1
        self._check_unnamed(ids.sum(label == len(labels.dictionary)), lists)

        kinds, first = distinct(pair(label, nth))
        known = [*labels.dictionary.to_pylist(), None]
        names = Vocabulary()
        name_ids = names.add(_score_name(known[label[i]], nth[i]) for i in first)
        return Scores(names, Ragged(name_ids[kinds], ids.offsets), values)

    def _check_unnamed(self, counts: np.ndarray, lists: Lists) -> None:
        self.unnamed = int(counts[0]) if self.unnamed is None else self.unnamed
        if (differs := counts != self.unnamed).any():
            message = (
                f"there are {counts[differs.argmax()]:.0f} unnamed scores, "
                f"but the first line has {self.unnamed}. Give every line the same scores."
            )
            raise lists.error(int(differs.argmax()), message)


def _score_name(label: str | None, nth: int) -> str:
    if label is None:
        return str(nth)
    return label if nth == 1 else f"{label}:{nth}"


def _unmark(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Take the source spans, such as `|0-1|`, out of the texts, and write them as a phrase alignment."""
    plain, alignments = [], []
    for text in texts.to_pylist():
        parts = _SPAN_MARK.split(text)
        links = []
        start = 0
        for phrase, span in zip(parts[::2], parts[1::2], strict=False):
            if words := len(phrase.split()):
                links.append(f"{span}={start}-{start + words - 1}")
            start += words
        plain.append("".join(parts[::2]).strip(" "))
        alignments.append(" ".join(links))
    return pa.array(plain, pa.string()), pa.array(alignments, pa.string())
