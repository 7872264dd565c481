"""The features of some input, as a Parquet table."""

from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import pyarrow as pa

from cemt.console import say
from cemt.corpus import Tokenizer
from cemt.errors import InputError
from cemt.features import Feature, Inputs, select
from cemt.files.arrays import as_column
from cemt.files.paths import File
from cemt.labels import DEFAULT_SENTENCE_MEASURES, DEFAULT_WORD_MEASURES, is_missing
from cemt.models import Model
from cemt.report.shown import key_text
from cemt.report.writers import write_parquet
from cemt.resources import Resources
from cemt.store import Dataset, Examples, ResourcePlan, ResourcePlanner, Shard


def write_features(
    out: IO[bytes],
    data: Dataset,
    level: str,
    model: Model | None,
    tokenizer: Tokenizer,
    bitext: Sequence[File],
    lm: File | None,
    encoding: str,
    wordnet: File | None,
) -> None:
    """Write a row for each hypothesis or word: the model's features, or else all that the data allow."""
    inputs, everything = Inputs.of(map(Shard.batch, data.shards)), np.ones(len(data), bool)
    labelled = bool(data.labelled[data.label_of("werg")].any())
    if model:
        head = list(model.heads.values())[min(model.choose(shard.batch()).min() for shard in data.shards)]
        if level not in head.predictors:
            raise InputError(f"The model has no {level} level. Choose the other --level.")
        features, inputs = head.predictors[level].features, head.inputs
        plan = ResourcePlan.of(model.resources, len(data))
    else:
        trainable = bool(bitext) or labelled
        if (lm or wordnet) and not trainable:
            raise InputError(
                "--lm and --wordnet go beside other resources. Give --bitext or --references for those."
            )
        selection = select(
            level, inputs, resources={"resources", *(["wordnet"] if wordnet else [])} if trainable else set()
        )
        features = selection.features
        for reason in dict.fromkeys(selection.left_out.values()):
            names = [name for name, own in selection.left_out.items() if own == reason]
            say(f"Left out, as each {reason}: {', '.join(names)}")
        recipes = ResourcePlanner(data, data.store, tokenizer, bitext, lm, encoding, wordnet)
        plan = recipes.plan(everything, ~everything) if trainable else ResourcePlan.of(Resources(), len(data))
    measures = (
        list(DEFAULT_SENTENCE_MEASURES if level == "sentence" else DEFAULT_WORD_MEASURES) if labelled else []
    )
    write_parquet(_records(Examples(data, inputs, plan, everything), level, features, measures), out)


def _records(
    examples: Examples, level: str, features: Sequence[Feature], measures: list[str]
) -> Iterator[pa.RecordBatch]:
    data = examples.data
    keys = [key for shard in data.shards for key in _keys(shard)]
    key_column = pa.array(keys, pa.string()) if any(keys) else None
    for table in examples.tables(level, features, measures, examples.whole):
        columns = {"id": data.ids[table.lists]} | (
            {} if key_column is None else {"key": key_column.take(table.lists)}
        )
        columns |= {"rank": table.ranks} | ({"position": table.positions} if level == "word" else {})
        columns |= {name: as_column(values) for name, values in table.features.items()}
        labels = {name: pa.array(values, mask=is_missing(values)) for name, values in table.labels.items()}
        yield pa.record_batch(columns | labels)


def _keys(shard: Shard) -> list[str | None]:
    """The user's keys as text."""
    batch = shard.batch()
    written = [None] * len(batch) if batch.keys is None else batch.keys.to_pylist()
    return list(map(key_text, written))
