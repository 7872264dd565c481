"""Words marked by their confidence: lines for a terminal, and a page for a post-editor."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.highlighting import Highlight, annotated, highlights_of
from cemt.apps.records import check_probability, need_word_probabilities, predictor_of
from cemt.apps.spans import Spans, word_field
from cemt.corpus import Hypothesis
from cemt.estimator import Estimator
from cemt.files import File, as_lines, writing
from cemt.ops.ragged import Ragged
from cemt.report.pages import stream
from cemt.report.shown import keys_of, visible
from cemt.saved import check_not_saved

# Before and after a doubtful word, and one under half the threshold. No mark differs by its colour alone.
_BRACKETS = ("[", "[["), ("]", "]]")
_COLOURS = ("\x1b[4;33m", "\x1b[1;7;31m"), ("\x1b[0m", "\x1b[0m")


def highlight(
    estimator: Estimator,
    sources: Sequence[str] | None,
    hypotheses: Sequence[Sequence[str | Hypothesis]],
    *,
    threshold: float = 0.5,
    output: File | None = None,
) -> list[Highlight]:
    """For each source's first hypothesis, the doubtful words and what the list offers in their place.

    Args:
        sources, hypotheses: as for `Estimator.score`.
        threshold: a word is doubtful if its `p_correct` is below this.
        output: where to write the page for a post-editor.
    """
    check_highlight(estimator, threshold)
    found = [annotated(estimator, batch) for batch in estimator.batches(sources, hypotheses)]
    if output is not None:
        check_not_saved(output)
        with writing(output) as out:
            out.writelines(page(estimator, found, threshold))
    return [own for records in found for own in highlights_of(records, threshold)]


def check_highlight(estimator: Estimator, threshold: float) -> None:
    need_word_probabilities(estimator)
    check_probability(threshold, "threshold")


def legend(estimator: Estimator, threshold: float, colour: bool) -> list[str]:
    doubtful, unlikely = ("Underlined", "reversed") if colour else ("[Bracketed]", "[[doubly bracketed]]")
    marks = f"{doubtful} words have P(correct) < {threshold:g}, and {unlikely} ones < {threshold / 2:g}."
    measure = _measure(estimator)
    return [*_definitions(estimator), marks, *([f"A line starts with its {measure}."] if measure else [])]


def marked_lines(estimator: Estimator, records: pa.RecordBatch, threshold: float, colour: bool) -> pa.Buffer:
    texts, p = pc.replace_substring(visible(records["text"]), "\n", "␊"), word_field(records, "p_correct")
    words, unlikely = Spans.of_words(records).take(p < threshold), p[p < threshold] < threshold / 2
    before, after = (pc.if_else(unlikely, own[1], own[0]) for own in (_COLOURS if colour else _BRACKETS))
    marked = words.replace(texts, pc.binary_join_element_wise(before, words.read(texts), after, ""))
    if figures := _figures(estimator, records):
        marked = pc.binary_join_element_wise(figures, marked, "  ")
    return as_lines(marked)


def page(estimator: Estimator, found: Iterable[pa.RecordBatch], threshold: float) -> Iterator[bytes]:
    """One file that loads nothing. Its script builds the rows in view from data, never from markup."""
    return stream(
        "highlight",
        definitions=_definitions(estimator),
        measure=_measure(estimator),
        threshold=threshold,
        blocks=(_page_data(estimator, records) for records in found),
    )


def _definitions(estimator: Estimator) -> list[str]:
    return [own["definition"] for _, own in sorted(estimator.model.correctness.items())]


def _measure(estimator: Estimator) -> str | None:
    """What a sentence's figure is."""
    if not (predictor := predictor_of(estimator, "sentence")):
        return None
    better = "lower" if predictor.lower_is_better else "higher"
    return "P(correct)" if predictor.output == "p_correct" else f"score ({better} is better)"


def _figures(estimator: Estimator, records: pa.RecordBatch) -> list[str]:
    predictor = predictor_of(estimator, "sentence")
    return [f"{value:.2f}" for value in records[predictor.output].to_pylist()] if predictor else []


def _page_data(estimator: Estimator, records: pa.RecordBatch) -> str:
    """A JSON list for each column. Words and alternatives are those of all the sentences, in order."""
    p, words = word_field(records, "p_correct"), Ragged.numbering(records["words"].value_lengths())
    offered, predictor = records["alternatives"].flatten(), predictor_of(estimator, "sentence")
    confidence = predictor.confidence(np.asarray(records[predictor.output])) if predictor else words.mean(p)
    columns = {
        "id": records["id"],
        "key": keys_of(records),
        "source": visible(records["source"]),
        "text": visible(records["text"]),
        "figure": _figures(estimator, records),
        "confidence": confidence,
        "words": words.offsets,
        "start": word_field(records, "start"),
        "end": word_field(records, "end"),
        "p": np.floor(p * 1000) / 1000,  # down, so that a word stays on its side of the slider
        "offers": records["alternatives"].offsets,
        "offerText": visible(offered.field("text")),
        "offerStart": offered.field("start"),
        "offerEnd": offered.field("end"),
        "offerShare": pc.round(offered.field("share"), 3),
    }
    data = orjson.dumps({name: pa.array(column).to_pylist() for name, column in columns.items()})
    return data.decode().replace("<", "\\u003c")  # so that no text can end the element
