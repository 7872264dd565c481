"""Words marked by their confidence: lines for a terminal, and a page for a post-editor."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.highlighting import Highlight, annotated, highlights_of
from cemt.apps.records import (
    check_probability,
    predictor_of,
    require_word_probabilities,
    word_field,
    word_spans,
)
from cemt.corpus import Translations
from cemt.endings import format_of
from cemt.estimator import Estimator
from cemt.files.atomic import atomic_open
from cemt.files.paths import File
from cemt.files.strings import as_lines
from cemt.levels import LEVELS
from cemt.models.notices import Results
from cemt.ops.ragged import Ragged
from cemt.report.cells import DASH
from cemt.report.findings import describe_findings, rejected_words
from cemt.report.pages import stream
from cemt.report.text import keys_of, on_one_line, visible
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
    batches = [annotated(call, batch, threshold) for batch in call.batches(sources, hypotheses)]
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
    values = " or ".join(f"{value:g}" for value in np.unique(_rounded(np.array(list(thresholds)))))
    marks = f"{doubtful} words have P(correct) < {values}, and {unlikely} ones less than half of that."
    measure = _measure(estimator)
    return [
        *_definitions(estimator),
        *([marks] if thresholds else []),
        *([f"A line starts with its {measure}."] if measure else []),
    ]


def _rounded(thresholds: np.ndarray) -> np.ndarray:
    return thresholds.clip(0, 1).round(3)


def _doubts(records: pa.RecordBatch) -> np.ndarray:
    """Return for each word 1 if it is below its record's threshold, 2 if below half of it, and else 0."""
    p = word_field(records, "p_correct")
    thresholds = np.asarray(records["threshold"]).repeat(records["words"].value_lengths()).clip(0, 1)
    return (p < thresholds).astype(np.int8) + (p < thresholds / 2)


def marked_lines(estimator: Estimator, records: pa.RecordBatch, colour: bool) -> pa.Buffer:
    """Return a line for each record of `with_thresholds`: its figure, marked text and any remarks."""
    texts = on_one_line(records["text"])
    doubts = _doubts(records)
    words = word_spans(records).take(doubts > 0)
    unlikely = doubts[doubts > 0] > 1
    marks = _COLOURS if colour else _BRACKETS
    before, after = (pc.if_else(unlikely, strong, weak) for weak, strong in marks)
    marked = words.replace(texts, pc.binary_join_element_wise(before, words.read(texts), after, ""))
    if figures := _figures(estimator, records):
        marked = pc.binary_join_element_wise(figures, marked, "  ")
    marked = _with_remarks(marked, "  ← ", describe_findings(records["findings"]))
    if "source_words" in records.schema.names:
        source_words = on_one_line(rejected_words(records["source_words"]))
        marked = _with_remarks(marked, "  ← Left out or mistranslated: ", source_words)
    return as_lines(marked)


def _with_remarks(lines: pa.Array, separator: str, remarks: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(remarks, ""), lines, pc.binary_join_element_wise(lines, remarks, separator))


def page(estimator: Estimator, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Render the post-editor's page, one file that loads nothing.

    Its script builds the visible rows from JSON, so that users' text is never read as markup.
    """
    return stream(
        "highlight",
        definitions=_definitions(estimator),
        measure=_measure(estimator),
        has_source_words=bool(predictor_of(estimator, "source_word")),
        blocks=(_page_data(estimator, records) for records in batches),
        notices=estimator.notices.finish,  # It is called after the last block.
    )


def _definitions(estimator: Estimator) -> list[str]:
    correctness = estimator.model.correctness
    return [correctness[level]["definition"] for level in LEVELS if level in correctness]


def _measure(estimator: Estimator) -> str | None:
    """Return what a sentence's figure is called, or None if the model gives sentences none."""
    if not (predictor := predictor_of(estimator, "sentence")):
        return None
    better = "lower" if predictor.lower_is_better else "higher"
    return "P(correct)" if predictor.output == "p_correct" else f"score ({better} is better)"


def _figures(estimator: Estimator, records: pa.RecordBatch) -> list[str]:
    predictor = predictor_of(estimator, "sentence")
    return (
        [DASH if value is None else f"{value:.2f}" for value in records[predictor.output].to_pylist()]
        if predictor
        else []
    )


def _doubtful_source_spans(records: pa.RecordBatch) -> list[list[list[int]]]:
    """Return the start and end of each record's source words that are not `ok`, if it has that level."""
    if "source_words" not in records.schema.names:
        return []
    return [
        [[word["start"], word["end"]] for word in words or () if word["ok"] is False]
        for words in records["source_words"].to_pylist()
    ]


def _page_data(estimator: Estimator, records: pa.RecordBatch) -> str:
    """Encode records as JSON, a list for each column. Offsets say which words and so on a sentence has."""
    p = word_field(records, "p_correct")
    words = Ragged.numbering(records["words"].value_lengths())
    alternatives = records["alternatives"].flatten()
    predictor = predictor_of(estimator, "sentence")
    findings = records["findings"].flatten()
    confidence = (
        predictor.confidence(records[predictor.output].to_numpy(zero_copy_only=False))
        if predictor
        else words.mean(p)
    )
    columns = {
        "id": records["id"],
        "key": visible(keys_of(records)),
        "source": visible(records["source"]),
        "text": visible(records["text"]),
        "figure": _figures(estimator, records),
        "confidence": np.nan_to_num(confidence, nan=-1e30),  # What has no figure comes first for review.
        "threshold": _rounded(np.asarray(records["threshold"])),
        "words": words.offsets,
        "start": word_field(records, "start"),
        "end": word_field(records, "end"),
        "p": np.floor(p * 1000) / 1000,  # down, so that a word stays on its side of the slider
        "doubt": _doubts(records),
        "doubtful_source_spans": _doubtful_source_spans(records),
        "findings": records["findings"].offsets,
        **{f"finding_{name}": findings.field(name) for name in findings.type.names},
        "finding_message": visible(findings.field("message")),
        "alternatives": records["alternatives"].offsets,
        "alternative_text": visible(alternatives.field("text")),
        "alternative_start": alternatives.field("start"),
        "alternative_end": alternatives.field("end"),
        "alternative_share": pc.round(alternatives.field("share"), 3),
    }
    data = orjson.dumps({name: pa.array(column).to_pylist() for name, column in columns.items()})
    return data.decode().replace("<", "\\u003c")  # so that no text can end the element
