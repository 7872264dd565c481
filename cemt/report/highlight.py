"""Words marked by their confidence: in Python, and as lines for a terminal."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.highlighting import Highlight, annotated, highlights_of
from cemt.apps.records import (
    check_probability,
    require_word_probabilities,
    word_spans,
)
from cemt.corpus import Translations
from cemt.endings import format_of
from cemt.estimator import Estimator
from cemt.files.atomic import atomic_open
from cemt.files.paths import File
from cemt.files.strings import as_lines
from cemt.models.notices import Results
from cemt.report.findings import describe_findings, rejected_words
from cemt.report.marks import definitions, doubts, figures, measure, rounded
from cemt.report.review_page import page
from cemt.report.text import on_one_line
from cemt.saved import check_not_saved

# Before and after a doubtful word, and one under half the threshold. No mark differs by its colour alone.
_BRACKETS = ("[", "[["), ("]", "]]")
_COLOURS = ("\x1b[4;33m", "\x1b[1;7;31m"), ("\x1b[0m", "\x1b[0m")


def highlight(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Translations,
    *,
    threshold: float | None = None,
    output: File | None = None,
) -> Results[Highlight]:
    """Return the doubtful words of each source's first hypothesis, and the list's alternatives to them.

    Args:
        sources, hypotheses: as for `Estimator.score`.
        threshold: a word is doubtful if its `p_correct` is below this. By default, if it is not `ok`.
        output: where to write the page for a post-editor.
    """
    check_highlight(estimator, threshold)
    format_of(output, "html")
    call = estimator.for_new_call()
    batches = [annotated(call, batch, threshold) for batch in call.batches(sources, hypotheses, all=False)]
    if output is not None:
        check_not_saved(output)
        with atomic_open(output) as out:
            out.writelines(page(call, batches))
    return Results(
        (result for records in batches for result in highlights_of(records)), call.notices.finish()
    )


def check_highlight(estimator: Estimator, threshold: float | None) -> None:
    """Refuse a model that gives words no probabilities, and a threshold that is no probability."""
    require_word_probabilities(estimator)
    if threshold is not None:
        check_probability(threshold, "threshold")


def legend(estimator: Estimator, thresholds: Collection[float], colour: bool) -> list[str]:
    """Return lines that explain the marks of `marked_lines`, given the thresholds of the records."""
    doubtful, unlikely = ("Underlined", "reversed") if colour else ("[Bracketed]", "[[doubly bracketed]]")
    values = " or ".join(f"{value:g}" for value in np.unique(rounded(np.array(list(thresholds)))))
    marks = f"{doubtful} words have P(correct) < {values}, and {unlikely} ones less than half of that."
    name = measure(estimator)
    return [
        *definitions(estimator),
        *([marks] if thresholds else []),
        *([f"A line starts with its {name}."] if name else []),
    ]


def marked_lines(estimator: Estimator, records: pa.RecordBatch, colour: bool) -> pa.Buffer:
    """Return a line for each record of `with_thresholds`: its figure, marked text and any remarks."""
    texts = on_one_line(records["text"])
    levels = doubts(records)
    words = word_spans(records).take(levels > 0)
    unlikely = levels[levels > 0] > 1
    marks = _COLOURS if colour else _BRACKETS
    before, after = (pc.if_else(unlikely, strong, weak) for weak, strong in marks)
    marked = words.replace(texts, pc.binary_join_element_wise(before, words.read(texts), after, ""))
    if shown := figures(estimator, records):
        marked = pc.binary_join_element_wise(shown, marked, "  ")
    marked = _with_remarks(marked, "  ← ", describe_findings(records["findings"]))
    if "source_words" in records.schema.names:
        source_words = on_one_line(rejected_words(records["source_words"]))
        marked = _with_remarks(marked, "  ← Left out or mistranslated: ", source_words)
    return as_lines(marked)


def _with_remarks(lines: pa.Array, separator: str, remarks: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(remarks, ""), lines, pc.binary_join_element_wise(lines, remarks, separator))
