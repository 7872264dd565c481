"""The page on which a reviewer accepts or corrects translations."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cemt.apps.records import needs_review, predictor_of, word_field
from cemt.corpus.result_columns import FORMULA_START, REVIEW_COLUMNS
from cemt.estimator import Estimator
from cemt.ops.ragged import Ragged
from cemt.report.direction import CODE, direction
from cemt.report.marks import definitions, doubts, figures, measure, rounded
from cemt.report.pages import stream
from cemt.report.text import keys_of, visible


def page(estimator: Estimator, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """Render `annotated` records as one file that loads nothing.

    Its script builds the visible rows from JSON, so that users' text is never read as markup.
    """
    settings = {
        "code": CODE,
        "formula": FORMULA_START,
        "columns": REVIEW_COLUMNS,
        "ratings": _ratings(estimator),
    }
    return stream(
        "highlight",
        definitions=definitions(estimator),
        measure=measure(estimator),
        settings=_embedded(settings),
        blocks=(_embedded(_columns(estimator, records)) for records in batches),
        notices=estimator.notices.finish,  # It is called after the last block.
    )


def _ratings(estimator: Estimator) -> dict[str, float]:
    """Return the rating that each decision is saved as. They lie on either side of a model's threshold."""
    sentence = estimator.model.correctness.get("sentence", {})
    if sentence.get("measure") != "human" or 0 < sentence["threshold"] <= 100:
        return {"accepted": 100, "corrected": 0}
    return {"accepted": sentence["threshold"] + 1, "corrected": sentence["threshold"] - 1}


def _embedded(value: Any) -> str:
    return orjson.dumps(value).decode().replace("<", "\\u003c")  # so that no text can end the element


def _columns(estimator: Estimator, records: pa.RecordBatch) -> dict[str, list]:
    """Return a list for each column of the records. Offsets say which words and so on a sentence has."""
    estimator.notices.of_skill(records["head"].unique().to_pylist())
    p = word_field(records, "p_correct")
    words = Ragged.numbering(records["words"].value_lengths())
    alternatives, findings = records["alternatives"].flatten(), records["findings"].flatten()
    doubted = needs_review(estimator, records)
    if predictor := predictor_of(estimator, "sentence"):
        confidence = predictor.confidence(records[predictor.output].to_numpy(zero_copy_only=False))
    else:
        confidence, doubted = words.mean(p), doubted | (words.sum(doubts(records) > 0) > 0)
    columns = {
        "id": records["id"],
        "key": visible(keys_of(records)),
        **{
            name: visible(records[name])
            for name in ("file", "document", "segment")
            if name in records.schema.names
        },
        "source": visible(records["source"]),
        "text": visible(records["text"]),
        "source_direction": list(map(direction, records["source"].to_pylist())),
        "direction": list(map(direction, records["text"].to_pylist())),
        "figure": figures(estimator, records),
        "confidence": np.nan_to_num(confidence, nan=-1e30),  # What has no figure comes first for review.
        "doubted": doubted.astype(np.int8),
        "threshold": rounded(np.asarray(records["threshold"])),
        "words": words.offsets,
        "start": word_field(records, "start"),
        "end": word_field(records, "end"),
        "p": np.floor(p * 1000) / 1000,  # down, so that a word stays on its side of the slider
        "doubt": doubts(records),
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
    return {name: pa.array(column).to_pylist() for name, column in columns.items()}


def _doubtful_source_spans(records: pa.RecordBatch) -> list[list[list[int]]]:
    """Return the start and end of each record's source words that are not `ok`, if it has that level."""
    if "source_words" not in records.schema.names:
        return []
    return [
        [[word["start"], word["end"]] for word in words or () if word["ok"] is False]
        for words in records["source_words"].to_pylist()
    ]
