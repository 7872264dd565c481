"""What the applications ask of an estimator and of its records."""

from dataclasses import fields
from typing import Any

import numpy as np
import pyarrow as pa

from cemt.corpus import Batch
from cemt.errors import InputError
from cemt.estimator import Estimator, Result
from cemt.models.predictor import Predictor


def predictor_of(estimator: Estimator, level: str) -> Predictor | None:
    """One head's. All have the same levels, and the same kind of output."""
    return estimator.model.richest.predictors.get(level)


def need_word_probabilities(estimator: Estimator) -> None:
    predictor = predictor_of(estimator, "word")
    if not predictor or predictor.output != "p_correct":
        raise InputError("This model gives words no probability. Train one with level=both and model=mlp.")


def check_probability(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"The {name} must lie between 0 and 1, as in 0.8, and not be {value}.")


def with_sources(records: pa.RecordBatch, batch: Batch) -> pa.RecordBatch:
    """With a `source` column, which is null if the input has none."""
    lists = batch.ids.searchsorted(np.asarray(records["id"]))
    sources = pa.nulls(len(batch), pa.string()) if batch.source_texts is None else batch.source_texts
    return records.append_column("source", sources.take(lists))


def fields_of(result: Result) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result)}
