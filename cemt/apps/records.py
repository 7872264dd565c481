"""Helpers that the applications share, for an estimator and for its Arrow records."""

from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cemt.corpus import Batch, Lists
from cemt.corpus.spans import Spans
from cemt.errors import InputError
from cemt.estimator import Estimator, Result
from cemt.models.predictor import Predictor

# The columns of a table whose records have findings, but no figure from a model.
UNSCORED_COLUMNS = ["id", "key", "source", "text", "critical", "findings"]


def predictor_of(estimator: Estimator, level: str) -> Predictor | None:
    """Return the richest head's predictor for a level, if any. All heads have the same levels and outputs."""
    return estimator.model.richest.predictors.get(level)


def require_word_probabilities(estimator: Estimator) -> None:
    """Refuse a model that gives the words of a translation no `p_correct`."""
    predictor = predictor_of(estimator, "word")
    if not predictor or predictor.output != "p_correct":
        raise InputError(
            "This model gives a translation's words no probability. Train one with level=both and model=mlp."
        )


def check_probability(value: float, name: str) -> None:
    """Refuse a value outside [0, 1], which the message calls by its `name`."""
    if not 0 <= value <= 1:
        raise InputError(f"The {name} must lie between 0 and 1, as in 0.8, and not be {value}.")


def with_input(records: pa.RecordBatch, batch: Batch) -> pa.RecordBatch:
    """Add a `source` column, null if the input has none, and the columns of `with_origin`."""
    lists = batch.ids.searchsorted(np.asarray(records["id"]))
    sources = pa.nulls(len(batch), pa.string()) if batch.source_texts is None else batch.source_texts
    records = records.append_column("source", sources.take(lists))
    if batch.cells is None and batch.places is None:
        return records
    return with_origin(records, batch, lists, batch.list_offsets[lists] + np.asarray(records["rank"]))


def with_origin(
    records: pa.RecordBatch, read: Batch | Lists, lists: np.ndarray, hypotheses: np.ndarray
) -> pa.RecordBatch:
    """Add where the records came from, given the list and the hypothesis of each.

    A table gives its rows as `cells`. A localisation file gives `file`, `document`, `segment` and `place`.
    """
    if read.cells is not None:
        records = records.append_column("cells", read.cells.take(hypotheses).to_struct_array())
    if read.places is None or read.documents is None:
        return records
    places = read.places.take(hypotheses)
    columns = dict(zip(records.schema.names, records.columns, strict=True))
    first = {
        "id": columns["id"],
        "file": places.field("file"),
        "document": read.documents.take(lists),
        "key": columns.get("key", pa.nulls(len(records), pa.string())),
        "segment": places.field("segment"),
    }
    return pa.record_batch(first | columns | {"place": places})


def scored(estimator: Estimator, batch: Batch, all: bool) -> pa.RecordBatch:
    """Return the records of `cemt score`. Among a table's systems none ranks first, so all are scored."""
    return with_input(estimator.records(batch, all=all or batch.compares_systems), batch)


def table_columns(estimator: Estimator, *added: str) -> list[str]:
    """Return the columns of a table of `scored` records, with any that an application has `added`."""
    predictor = predictor_of(estimator, "sentence")
    output = predictor.output if predictor else "p_correct"
    return ["id", "key", "rank", "source", "text", "head", output, *added, "findings"]


def fields_of(result: Result) -> dict[str, Any]:
    """Return a result's fields by name. Unlike `asdict`, it leaves words and findings as objects."""
    return {field.name: getattr(result, field.name) for field in fields(result)}


def critical_kinds(records: pa.RecordBatch) -> tuple[np.ndarray, list[str]]:
    """Return a mask of the records that have a critical finding, and the kind of each one's first."""
    findings = records["findings"]
    mask = np.asarray(findings.value_lengths()) > 0
    firsts = findings.values.take(np.asarray(findings.offsets)[:-1][mask])
    mask[mask] = np.asarray(firsts.field("critical"))
    return mask, firsts.field("kind").filter(firsts.field("critical")).to_pylist()


def needs_review(estimator: Estimator | None, records: pa.RecordBatch) -> np.ndarray:
    """Return a mask of the records for a person to look at.

    That is a filter's decision if there is one. Otherwise they are those with a critical finding, and those
    that the model doubts at the threshold that told right from wrong best on validation data.
    """
    if "accept" in records.schema.names:
        return ~np.asarray(records["accept"])
    doubted = critical_kinds(records)[0]
    if estimator and (predictor := predictor_of(estimator, "sentence")):
        confidence = predictor.confidence(records[predictor.output].to_numpy(zero_copy_only=False))
        doubted |= ~(confidence > thresholds_of(estimator, records, "sentence"))
    return doubted


def thresholds_of(estimator: Estimator, records: pa.RecordBatch, level: str) -> np.ndarray:
    """Return for each record the confidence above which its head calls a row of a level `ok`."""
    heads = pc.index_in(records["head"], pa.array(list(estimator.model.heads)))
    return estimator.thresholds(level)[np.asarray(heads)]


def word_field(records: pa.RecordBatch, name: str) -> np.ndarray:
    """Return one field of every word of the records. A null number is NaN."""
    return records["words"].flatten().field(name).to_numpy(zero_copy_only=False)


def word_spans(records: pa.RecordBatch) -> Spans:
    """Return the span of every word of the records in its text."""
    rows = np.asarray(records["words"].value_parent_indices())
    return Spans(rows, word_field(records, "start"), word_field(records, "end"))
