"""New translations, labelled by a saved model's definitions of correctness."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from cemt.checks import Critical
from cemt.corpus import Batch, Label
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.predictions import prediction_rows, row_keys
from cemt.features.registry import Columns
from cemt.labels import SENTENCE_MEASURES, Conventions, Threshold, can_judge, is_missing, label, needed_by
from cemt.levels import LEVELS, SENTENCE
from cemt.models import Head, Model
from cemt.store import Dataset, spool

_OPTIONS = {Label.RATING: "--scores", Label.TAGS: "--tags", Label.SOURCE_TAGS: "--source-tags"}


def check_labels(model: Model, offered: Label) -> None:
    """Refuse an input if the kinds of label that it offers can judge none of the model's levels."""
    definitions = [model.correctness[level] for level in LEVELS if level in model.correctness]
    measures = [definition["measure"] for definition in definitions]
    if not any(can_judge(offered, measure) for measure in measures):
        options = dict.fromkeys(_OPTIONS.get(needed_by(measure), "--references") for measure in measures)
        in_words = " ".join(definition["definition"] for definition in definitions)
        raise InputError(
            f"The input has no labels for this model. {in_words} "
            f"Give {' or '.join(options)}, or name a table's column with --column. "
            "To judge sentences by other labels, give --measure and --threshold."
        )


def redefined(model: Model, measure: str | None, threshold: float | None) -> Model:
    """Return the model with another definition of a correct sentence, for labels on the user's own scale."""
    if measure is None and threshold is None:
        return model
    if not (predictor := model.richest.predictors.get(SENTENCE.name)):
        raise InputError("--measure and --threshold are for sentences, and this model judges words alone.")
    old = model.correctness[SENTENCE.name]
    # NIST needs the weights that training counted, and a regressor's score is that of its own measure.
    choices = [name for name in SENTENCE_MEASURES if predictor.calibration and name != "nist"]
    choices = list(dict.fromkeys([*choices, old["measure"]]))
    if (measure := measure or old["measure"]) not in choices:
        raise InputError(f"For this model, --measure must be one of {', '.join(choices)}, not {measure!r}.")
    if threshold is None or not math.isfinite(threshold):
        raise InputError("Give with --threshold the score from which a sentence is correct, as a number.")
    definition = f"A sentence is correct if {Threshold(measure, threshold)}."
    new = old | {"measure": measure, "threshold": float(threshold), "definition": definition}
    return replace(model, correctness={**model.correctness, SENTENCE.name: new})


@dataclass(frozen=True, eq=False)
class LabelledData:
    """A data set, with the model whose definitions label it."""

    model: Model
    data: Dataset

    def measure(self, level: str) -> str:
        """Return the name of the measure that defines correctness at a level."""
        return self.model.correctness[level]["measure"]

    def unlabelled(self, level: str) -> int:
        """Return how many hypotheses have no label at a level."""
        return self.data.unlabelled(self.measure(level))

    @cached_property
    def levels(self) -> list[str]:
        """The model's levels that have labels here. It is an error if none has."""
        levels = [
            level
            for level in LEVELS
            if level in self.model.correctness and self.data.counts(self.measure(level)).any()
        ]
        if not levels:
            check_labels(self.model, Label(0))
        return levels

    def batches(self) -> Iterator[tuple[int, Batch]]:
        """Yield each batch after the index of its first list in the data set."""
        for lists, shard in zip(self.data.slices, self.data.shards, strict=True):
            yield lists.start, shard.batch()

    def labels(self, batch: Batch) -> Columns:
        """Return each level's scores or tags for all the batch's hypotheses."""
        comparison = self.data.compare(batch)
        return {level: label(comparison, self.measure(level)) for level in self.levels}

    def predictions(
        self,
        head: Head,
        batch: Batch,
        first_list: int,
        outputs: Columns,
        critical: Critical,
        labels: Columns,
        chosen: np.ndarray,
    ) -> dict[str, pa.RecordBatch]:
        """Return each level's `prediction_rows` for a mask of hypotheses, where label and output both exist.

        `outputs`, `critical` and `labels` cover all the batch's hypotheses.
        `first_list` is the index of the batch's first list in the data set.
        """
        predictions = {}
        for level, values in labels.items():
            layout = LEVELS[level].rows(batch)
            rows = np.flatnonzero(layout.spread(chosen) & ~is_missing(values) & ~np.isnan(outputs[level]))
            hypotheses = layout.rows[rows]
            lists = batch.lists.rows[hypotheses]
            keys = {
                "id": batch.ids[lists],
                "rank": batch.lists.positions[hypotheses],
                "position": layout.positions[rows],
            }
            predictions[level] = prediction_rows(
                head.predictors[level],
                outputs[level][rows],
                {name: keys[name] for name in row_keys(level)},
                first_list + lists,
                values[rows],
                self._threshold(level),
                critical.at(level)[rows],
            )
        return predictions

    def _threshold(self, level: str) -> Threshold | None:
        value = self.model.correctness[level].get("threshold")
        return None if value is None else Threshold(self.measure(level), value)


@contextmanager
def unseen(estimator: Estimator, batches: Iterable[Batch]) -> Iterator[LabelledData]:
    """Store the batches on disk for the length of the block, without the sources that the model trained on.

    The model knows the references of those, so its figures on them would be too good.
    """
    model = estimator.model
    seen = 0

    def unseen_batches() -> Iterator[Batch]:
        nonlocal seen
        for batch in map(estimator.admitted, batches):
            new_lists = np.flatnonzero(~model.has_seen(batch))
            seen += len(batch) - len(new_lists)
            if len(new_lists):
                yield batch.take(new_lists)

    with spool(unseen_batches()) as shards:
        if not shards:
            reason = "The model was trained on all these sources" if seen else "The input is empty"
            raise InputError(f"{reason}. Give new translations, with their labels.")
        if seen:
            estimator.notices.add(
                f"{seen:,} sentences are left out, because the model was trained on their sources.",
                "left out",
            )
        conventions = Conventions(**model.correctness.get("sentence", {}).get("conventions", {}))
        data = Dataset(shards, estimator.device, model.nist_weights, conventions, resources=model.resources)
        labelled = LabelledData(model, data)
        for level in labelled.levels:
            if message := labelled.data.left_out(labelled.measure(level), level):
                estimator.notices.add(message, f"unlabelled {level}")
        yield labelled
