"""The table of `cemt features`: a row for each hypothesis or word, with its features and any labels."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from cemt.console import say
from cemt.corpus import Tokenizer
from cemt.errors import InputError
from cemt.features import Feature, Inputs, select
from cemt.files.arrays import as_column
from cemt.files.paths import File
from cemt.labels import DEFAULT_SENTENCE_MEASURES, DEFAULT_WORD_MEASURES, is_missing
from cemt.levels import LEVELS
from cemt.models import Model
from cemt.report.text import key_text
from cemt.resources import Resources
from cemt.store import Dataset, Examples, ResourcePlan, ResourcePlanner, Shard

# The labels that references give, by level. Those of source words need an alignment, so they are left out.
_MEASURES = {"sentence": DEFAULT_SENTENCE_MEASURES, "word": DEFAULT_WORD_MEASURES}


def feature_batches(
    data: Dataset,
    level: str,
    tokenizer: Tokenizer,
    *,
    model: Model | None = None,
    bitext: Sequence[File] = (),
    lm: File | None = None,
    encoding: str = "utf-8",
    wordnet: File | None = None,
) -> Iterator[pa.RecordBatch]:
    """The rows of a level, a few shards at a time: the model's features, or else all that the data allow.

    Without a model, resources are trained on `bitext`, or else cross-fitted from the data's references.
    References also add the labels as columns.
    """
    all_lists = np.ones(len(data), bool)
    has_references = bool(data.labelled[data.label_of("werg")].any())
    if model:
        features, inputs = _features_of_model(model, data, level)
        plan = ResourcePlan.of(model.resources, len(data))
    else:
        inputs = Inputs.of(map(Shard.batch, data.shards))
        if bitext or has_references:
            features = _available_features(level, inputs, {"resources", *(["wordnet"] if wordnet else [])})
            planner = ResourcePlanner(data, data.store, tokenizer, bitext, lm, encoding, wordnet)
            plan = planner.plan(all_lists, ~all_lists)
        elif lm or wordnet:
            raise InputError(
                "--lm and --wordnet go beside other resources. Give --bitext or --references for those."
            )
        else:
            features = _available_features(level, inputs, set())
            plan = ResourcePlan.of(Resources(), len(data))
    measures = list(_MEASURES.get(level, ())) if has_references else []
    return _batches(Examples(data, inputs, plan, all_lists), level, features, measures)


def _features_of_model(model: Model, data: Dataset, level: str) -> tuple[Sequence[Feature], Inputs]:
    """The features and inputs of the richest head that any of the lists supports."""
    head = list(model.heads.values())[min(model.choose(shard.batch()).min() for shard in data.shards)]
    if level not in head.predictors:
        raise InputError(f"The model has no {level} level. Choose {' or '.join(head.predictors)}.")
    return head.predictors[level].features, head.inputs


def _available_features(level: str, inputs: Inputs, resources: set[str]) -> Sequence[Feature]:
    """All the features that the inputs and resources allow. A message counts the others."""
    selection = select(level, inputs, resources=resources)
    if selection.left_out:
        say(
            f"{len(selection.left_out)} features are left out, as they need more input. "
            "`cemt features --list` says what each needs."
        )
    return selection.features


def _batches(
    examples: Examples, level: str, features: Sequence[Feature], measures: list[str]
) -> Iterator[pa.RecordBatch]:
    data = examples.data
    keys = [key for shard in data.shards for key in _keys(shard)]
    key_column = pa.array(keys, pa.string()) if any(keys) else None
    for table in examples.tables(level, features, measures, np.ones(len(data), bool)):
        columns = {"id": data.ids[table.lists]}
        if key_column is not None:
            columns["key"] = key_column.take(table.lists)
        columns["rank"] = table.ranks
        if LEVELS[level].has_tags:
            columns["position"] = table.positions
        columns |= {name: as_column(values) for name, values in table.features.items()}
        labels = {name: pa.array(values, mask=is_missing(values)) for name, values in table.labels.items()}
        yield pa.record_batch(columns | labels)


def _keys(shard: Shard) -> list[str | None]:
    """The user's key of each list, as text."""
    batch = shard.batch()
    keys = [None] * len(batch) if batch.keys is None else batch.keys.to_pylist()
    return list(map(key_text, keys))
