"""A head's predictions for held-out lists, from the features in the store."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt.checks import Checker
from cemt.evaluation.judging import first_of_each_source, prediction_rows
from cemt.features.context import present
from cemt.labels import is_missing
from cemt.models import Head, Validation
from cemt.store.examples import TOP
from cemt.training.task import Task


def predictions(
    head: Head, checker: Checker, tasks: Mapping[str, Task], lists: np.ndarray, sample: str | None = None
) -> Iterator[dict[str, pa.RecordBatch]]:
    """For each level of `tasks`, the labelled rows of a mask of lists, a few shards at a time."""
    examples = replace(next(iter(tasks.values())).fold.examples, inputs=head.inputs)
    data, levels = examples.data, list(head.predictors)
    streams = [
        examples.tables(
            level,
            head.features(level),
            [tasks[level].measure] if level in tasks else [],
            lists & ~data.sourceless,
            sample=sample,
            checker=checker if level == levels[0] else None,
        )
        for level in levels
    ]
    for parts in zip(*streams, strict=True):
        tables = dict(zip(levels, parts, strict=True))
        critical = present(parts[0].critical)
        outputs = head.predict(
            {level: table.features for level, table in tables.items()}.__getitem__, critical
        )
        rows = {}
        for level, task in tasks.items():
            table, values = tables[level], tables[level].labels[task.measure]
            place = {"id": data.ids[table.lists], "rank": table.ranks}
            place |= {"position": table.positions} if level == "word" else {}
            found = prediction_rows(
                head.predictors[level],
                outputs[level],
                place,
                table.lists,
                values,
                task.threshold,
                critical.at(level),
            )
            rows[level] = found.filter(~is_missing(values))
        yield rows


def validation_of(head: Head, checker: Checker, task: Task) -> Validation:
    """What the head's bound on precision rests on, given the task of its sentence level."""
    parts = predictions(head, checker, {"sentence": task}, task.fold.split.val, TOP)
    rows = pa.Table.from_batches(part["sentence"] for part in parts)
    return first_of_each_source(head.predictors["sentence"], rows, task.fold.examples.data.source_ids)
