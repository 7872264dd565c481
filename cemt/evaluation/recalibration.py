"""Fitting a model's probabilities to a new domain. Its networks stay as they are."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt.checks import Critical
from cemt.corpus import Batch
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.judging import first_of_each_source, with_thresholds
from cemt.evaluation.labelled import Labelled
from cemt.features.registry import Columns
from cemt.models import Head, Model, Predictor
from cemt.models.calibration import platt
from cemt.models.detectors import with_threshold
from cemt.store.examples import sample_of

_LEAST = 50  # labelled sentences
_SAMPLE = 9  # hypotheses of each list beside the first, as in training


def recalibrated(estimator: Estimator, labelled: Labelled) -> Model:
    """With each head that these data can supply. The others would keep the old domain's probabilities.

    As in training, calibration is of the networks alone, and the bound on precision is of what users get.
    """
    model, sources, heads = estimator.model, labelled.data.source_ids, {}
    networks = {name: replace(head, detectors={}) for name, head in model.heads.items()}
    for name, rows in _rows(estimator, networks, labelled, checked=False).items():
        if all(len(np.unique(sources[table["list"].to_numpy()])) >= _LEAST for table in rows.values()):
            heads[name] = _refitted(model.heads[name], rows, labelled)
    if not heads:
        raise InputError(
            f"Recalibration needs {_LEAST} or more labelled sentences that a head of the model can read. "
            "Give a few hundred."
        )
    if "sentence" in labelled.levels:
        detectors = _detectors(estimator, labelled, list(heads)[-1])
        heads = {name: replace(head, detectors=detectors) for name, head in heads.items()}
        for name, rows in _rows(estimator, heads, labelled, checked=True).items():
            validation = first_of_each_source(heads[name].predictors["sentence"], rows["sentence"], sources)
            heads[name] = replace(heads[name], validation=validation)
    return replace(model, heads=heads, languages=estimator.languages)


def _detectors(estimator: Estimator, labelled: Labelled, name: str) -> dict[str, Predictor]:
    """The detectors that all heads share, with a lower threshold if they doubt too many of these sentences."""
    head = estimator.model.heads[name]
    if not (detectors := dict(head.detectors)):
        return {}
    alone = Estimator(replace(estimator.model, heads={name: Head(head.inputs, detectors)}), quiet=True)
    intact = []
    for _, batch in labelled.batches():
        firsts = batch.top(1)
        outputs = alone.outputs(
            firsts, np.zeros(len(firsts), int), Critical.nothing(firsts.hypotheses.lengths)
        )
        intact.append(outputs["sentence"][~firsts.sourceless])
    old = detectors["sentence"]
    return detectors | {"sentence": with_threshold(old, old.ok_above, np.concatenate(intact))}


def _rows(
    estimator: Estimator, heads: Mapping[str, Head], labelled: Labelled, *, checked: bool
) -> dict[str, dict[str, pa.Table]]:
    """By head and level, the predictions for a sample of the hypotheses that the head can read."""
    model = estimator.model
    alone = {
        name: Estimator(replace(model, heads={name: head}), estimator.device, quiet=True)
        for name, head in heads.items()
    }
    parts: dict[str, list[dict[str, pa.RecordBatch]]] = defaultdict(list)
    for first, batch in labelled.batches():
        labels, critical = labelled.labels(batch), Critical.nothing(batch.hypotheses.lengths)
        if checked:
            _, critical = estimator.check(batch, batch.lists.tokens)
        for name, head in heads.items():
            if (chosen := _sample(model, name, batch)).any():
                outputs = _outputs(alone[name], batch, chosen, critical)
                parts[name].append(labelled.rows(head, batch, first, outputs, critical, labels, chosen))
    return {
        name: {level: pa.Table.from_batches(part[level] for part in parts[name]) for level in labelled.levels}
        for name in heads
        if name in parts
    }


def _sample(model: Model, head: str, batch: Batch) -> np.ndarray:
    """A mask of the hypotheses that a head is calibrated on: as in training, a few of each list."""
    reads_lists, lists = head.startswith("list"), batch.lists
    offered = model.inputs.offered(batch, model.heads[head].used) & (lists.lengths > int(reads_lists))
    read = lists.filter(lists.positions < (model.inputs.longest_read if reads_lists else len(batch.texts)))
    others = _SAMPLE if reads_lists or "systems" in model.inputs.present else 0
    chosen = np.zeros(len(batch.texts), bool)
    chosen[read.tokens] = sample_of(read, others, np.full(len(batch), 0.5)) & read.spread(offered)
    return chosen


def _outputs(estimator: Estimator, batch: Batch, chosen: np.ndarray, critical: Critical) -> Columns:
    """Those of the model's one head for a mask of hypotheses, and NaN for the others."""
    [name] = estimator.model.heads
    read = batch.lists.spread(batch.lists.sum(chosen) > 0)
    if name.startswith("list"):
        read &= batch.lists.positions < estimator.model.inputs.longest_read
    outputs, shown = {}, np.flatnonzero(chosen)
    for level, values in estimator.outputs(batch, np.where(read, 0, -1), critical.take(shown), shown).items():
        rows = batch.hypotheses.spread(chosen) if level == "word" else chosen
        outputs[level] = np.full(len(rows), np.nan)
        outputs[level][rows] = values
    return outputs


def _refitted(head: Head, rows: dict[str, pa.Table], labelled: Labelled) -> Head:
    predictors = dict(head.predictors)
    for level, table in rows.items():
        if len(labels := table["label"].unique()) == 1:
            raise InputError(
                f"{'Every' if labels[0].as_py() else 'No'} {level} of the input is correct, "
                f"so there is nothing to calibrate on. {labelled.model.correctness[level]['definition']} "
                "Check that the labels fit the hypotheses."
            )
        predictors[level] = _rescaled(predictors[level], table)
    return replace(head, predictors=predictors)


def _rescaled(predictor: Predictor, rows: pa.Table) -> Predictor:
    """The predictor, calibrated on these rows. A score gets only new thresholds."""
    outputs, labels, ranks = (np.array(rows[name].to_numpy()) for name in (predictor.output, "label", "rank"))
    if old := predictor.calibration:
        logits = np.log(outputs / (1 - outputs))
        change = platt(logits, labels, max(int((ranks == 0).sum()), _LEAST))
        predictor = replace(predictor, calibration=old.then(change), as_trained=predictor.as_trained or old)
        outputs = change(logits)
    return with_thresholds(predictor, outputs, labels)
