"""Annotated copies of localisation files: the input, with notes and marks for review."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby

import numpy as np
import pyarrow as pa

from cemt.apps.records import critical_kinds
from cemt.corpus import Files
from cemt.corpus.formats.input import Input
from cemt.corpus.formats.localisation.notes import Verdict
from cemt.corpus.opening import format_of
from cemt.corpus.tokens import is_blank
from cemt.files.digests import WatchedFiles
from cemt.report.findings import describe_verdicts

Decide = Callable[[pa.RecordBatch], np.ndarray]  # gives a mask of the records that need review


def copies(
    files: Files, inputs: list[Input], batches: Iterable[pa.RecordBatch], decide: Decide
) -> Iterator[bytes]:
    """Yield each input's copy, given the records of all of them, which have a `place`."""
    watched = WatchedFiles(file.path for file in inputs)
    by_file = groupby(filter(len, batches), lambda records: records["file"][0].as_py())
    name, of_file = next(by_file, (None, iter(())))
    for file in inputs:
        has_records = name == file.name  # A file may have no segments.
        verdicts = (_verdicts(records, decide(records)) for records in (of_file if has_records else ()))
        annotate = format_of(files, file).annotate
        assert annotate
        copy = b"".join(annotate(file, chain.from_iterable(verdicts)))
        watched.check(file.path)
        yield copy
        if has_records:
            name, of_file = next(by_file, (None, iter(())))


def _verdicts(records: pa.RecordBatch, needs_review: np.ndarray) -> Iterator[Verdict]:
    """A segment with no translation gets no note and no mark: every tool shows it as untranslated."""
    is_filled = ~is_blank(records["text"])
    needs_review = needs_review & is_filled
    notes = np.array(describe_verdicts(records), object)
    notes[needs_review & (notes == "")] = "There is nothing to judge it by."
    notes[~is_filled] = ""
    place = (records["place"].field(name).to_pylist() for name in ("start", "end", "part", "segment"))
    p_correct = records["p_correct"] if "p_correct" in records.schema.names else pa.nulls(len(records))
    is_broken = critical_kinds(records)[0] & is_filled
    return map(Verdict, *place, notes, needs_review.tolist(), is_broken.tolist(), p_correct.to_pylist())
