"""Temporary: `cemt features` moves to `cemt.evaluation.feature_table`."""

from importlib import import_module
from typing import Any

from cemt.report.writers import write_parquet


def write_features(out: Any, data: Any, level: str, model: Any, tokenizer: Any, *rest: Any) -> None:
    options = dict(zip(("bitext", "lm", "encoding", "wordnet"), rest, strict=True))
    module = import_module("cemt.evaluation.feature_table")
    write_parquet(module.feature_batches(data, level, tokenizer, model=model, **options), out)
