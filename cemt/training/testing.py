"""A model's predictions for held-out lists, from the features in the store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt.evaluation.predictions import first_of_each_source, prediction_rows
from cemt.features.context import required
from cemt.labels import is_missing
from cemt.levels import LEVELS, SENTENCE
from cemt.models import Head, Validation
from cemt.models.scorers import Scorer
from cemt.store.examples import TOP
from cemt.training.data import Part, RunData
from cemt.training.task import Task


def predictions(
    head: Head, part: Part, tasks: Mapping[str, Task], lists: np.ndarray, sample: str | None = None
) -> Iterator[dict[str, pa.RecordBatch]]:
    """Yield the labelled rows of each level of `tasks`, for one corpus' share of a mask of lists.

    They come a few shards at a time, as `prediction_rows` lays them out.
    """
    examples = replace(next(iter(tasks.values())).fold.examples, inputs=head.inputs)
    data, levels = examples.data, list(head.predictors)
    streams = [
        examples.tables(
            level,
            head.features(level),
            [tasks[level].measure] if level in tasks else [],
            lists & part.lists & ~data.sourceless,
            sample=sample,
            checker=part.checker if level == levels[0] else None,
        )
        for level in levels
    ]
    for level_tables in zip(*streams, strict=True):
        tables = dict(zip(levels, level_tables, strict=True))
        critical = required(level_tables[0].critical)
        outputs = head.predict(
            {level: table.features for level, table in tables.items()}.__getitem__, critical
        )
        rows = {}
        for level, task in tasks.items():
            table, values = tables[level], tables[level].labels[task.measure]
            keys = {"id": data.ids[table.lists], "rank": table.ranks}
            keys |= {"position": table.positions} if LEVELS[level].has_tags else {}
            records = prediction_rows(
                head.predictors[level],
                outputs[level],
                keys,
                table.lists,
                values,
                task.threshold,
                critical.at(level),
            )
            if name := part.corpus.name:
                records = records.append_column("set", pa.repeat(name, len(records)))
                records = records.append_column("set_id", pa.array(keys["id"] - part.first_id, pa.int32()))
            rows[level] = records.filter(~is_missing(values))
        yield rows


def validation_of(head: Head, data: RunData, task: Task, without_blocks: Sequence[Scorer]) -> Validation:
    """Return the validation sentences that bound a head's precision, given the task of its sentence level.

    If its scorer was fitted on them, each block is judged by its own of `without_blocks`.
    """
    predictor, val = head.predictors[SENTENCE.name], task.fold.split.val
    scorers, rows = without_blocks or [predictor.scorer], []
    for block, scorer in enumerate(scorers):
        judge = replace(
            head, predictors={**head.predictors, SENTENCE.name: replace(predictor, scorer=scorer)}
        )
        lists = val & (np.arange(len(val)) % len(scorers) == block)
        for part in data.parts:
            rows += [
                each[SENTENCE.name] for each in predictions(judge, part, {SENTENCE.name: task}, lists, TOP)
            ]
    return first_of_each_source(predictor, pa.Table.from_batches(rows), data.dataset.source_ids)
