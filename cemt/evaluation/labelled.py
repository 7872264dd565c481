"""New translations, judged by a saved model's own definitions."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from cemt.checks import Critical
from cemt.corpus import Batch, Label
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.judging import prediction_rows
from cemt.features.registry import Columns
from cemt.labels import Conventions, Threshold, can_judge, is_missing, label, needed_by
from cemt.models import Head, Model
from cemt.store import Dataset, spool

_OPTIONS = {Label.RATING: "--scores", Label.TAGS: "--tags"}


def check_labels(model: Model, offered: Label) -> None:
    """Refuse an input whose labels, of which it has at most those `offered`, can judge no level."""
    definitions = [model.correctness[level] for level in sorted(model.correctness)]
    measures = [definition["measure"] for definition in definitions]
    if not any(can_judge(offered, measure) for measure in measures):
        options = dict.fromkeys(_OPTIONS.get(needed_by(measure), "--references") for measure in measures)
        raise InputError(
            f"The input has no labels for this model. {' '.join(each['definition'] for each in definitions)} "
            f"Give {' or '.join(options)}, or name a table's column with --column."
        )


@dataclass(frozen=True, eq=False)
class Labelled:
    model: Model
    data: Dataset

    def measure(self, level: str) -> str:
        return self.model.correctness[level]["measure"]

    def unlabelled(self, level: str) -> int:
        return self.data.unlabelled(self.measure(level))

    @cached_property
    def levels(self) -> list[str]:
        """The model's levels that these data can judge."""
        levels = [
            level for level in sorted(self.model.correctness) if self.data.counts(self.measure(level)).any()
        ]
        if not levels:
            check_labels(self.model, Label(0))
        return levels

    def batches(self) -> Iterator[tuple[int, Batch]]:
        """Each with the place of its first list in the data set."""
        return (
            (lists.start, shard.batch())
            for lists, shard in zip(self.data.slices, self.data.shards, strict=True)
        )

    def labels(self, batch: Batch) -> Columns:
        """By level, the results of `label` for all the batch's hypotheses."""
        comparison = self.data.compare(batch)
        return {level: label(comparison, self.measure(level)) for level in self.levels}

    def rows(
        self,
        head: Head,
        batch: Batch,
        first: int,
        outputs: Columns,
        critical: Critical,
        labels: Columns,
        chosen: np.ndarray,
    ) -> dict[str, pa.RecordBatch]:
        """By level, the predictions for a mask of hypotheses, where they have a label and an output.

        `outputs`, `critical` and `labels` are of all the batch's hypotheses.
        `first` is its first list in the data set.
        """
        rows = {}
        for level, values in labels.items():
            hypotheses = batch.hypotheses.rows if level == "word" else batch.lists.tokens
            kept = np.flatnonzero(chosen[hypotheses] & ~is_missing(values) & ~np.isnan(outputs[level]))
            lists = batch.lists.rows[hypotheses[kept]]
            place = {"id": batch.ids[lists], "rank": batch.lists.positions[hypotheses[kept]]}
            place |= {"position": batch.hypotheses.positions[kept]} if level == "word" else {}
            value = self.model.correctness[level].get("threshold")
            threshold = None if value is None else Threshold(self.measure(level), value)
            rows[level] = prediction_rows(
                head.predictors[level],
                outputs[level][kept],
                place,
                first + lists,
                values[kept],
                threshold,
                critical.at(level)[kept],
            )
        return rows


@contextmanager
def unseen(estimator: Estimator, batches: Iterable[Batch]) -> Iterator[Labelled]:
    """The batches on disk, without the sources that the model was trained on: it knows their references."""
    model, seen = estimator.model, 0

    def others() -> Iterator[Batch]:
        nonlocal seen
        for batch in map(estimator.admitted, batches):
            kept = np.flatnonzero(~model.has_seen(batch))
            seen += len(batch) - len(kept)
            yield from [batch.take(kept)] if len(kept) else []

    with spool(others()) as shards:
        if not shards:
            why = "The model was trained on all these sources" if seen else "The input is empty"
            raise InputError(f"{why}. Give new translations, with their labels.")
        if seen:
            estimator.notices.add(
                f"{seen:,} sentences are left out, because the model was trained on their sources.",
                "left out",
            )
        conventions = Conventions(**model.correctness.get("sentence", {}).get("conventions", {}))
        labelled = Labelled(model, Dataset(shards, estimator.device, model.nist_weights, conventions))
        for level in labelled.levels:
            if message := labelled.data.left_out(labelled.measure(level), level):
                estimator.notices.add(message, f"unlabelled {level}")
        yield labelled
