"""Fitting a model's probabilities and thresholds to a new domain. Its networks stay as they are."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cemt.checks import Critical
from cemt.corpus import Batch
from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.labelled import LabelledData
from cemt.evaluation.predictions import first_of_each_source, with_thresholds, without_critical
from cemt.features.registry import Columns
from cemt.levels import LEVELS
from cemt.models import Head, Model, Predictor
from cemt.models.calibration import logits_of, platt
from cemt.models.detectors import with_threshold
from cemt.store.examples import sample_of

_MIN_SENTENCES = 50
_SAMPLED_HYPOTHESES = 9  # of each list beside the first, as in training
_MAX_DOUBTED = 0.12  # the share of sentences that a detector may doubt: twice the most allowed in training


def recalibrated(estimator: Estimator, labelled: LabelledData) -> Model:
    """Return a copy of the model that is calibrated on these data.

    It has only the heads that the data can supply, since the others would keep the old probabilities.
    """
    if estimator.checker.ignored:
        raise InputError("A model's bound on precision is for all the checks. Recalibrate without --ignore.")
    detectors = _adjusted_detectors(estimator.model, labelled)
    model = replace(
        estimator.model,
        heads={name: replace(head, detectors=detectors) for name, head in estimator.model.heads.items()},
        languages=estimator.languages,
    )
    source_ids = labelled.data.source_ids
    heads = {
        name: _recalibrated_head(model.heads[name], by_level, labelled)
        for name, by_level in _predictions_by_head(estimator, model, labelled).items()
        if all(
            len(np.unique(source_ids[rows["list"].to_numpy()])) >= _MIN_SENTENCES
            for rows in by_level.values()
        )
    }
    if not heads:
        raise InputError(
            f"Recalibration needs {_MIN_SENTENCES} or more labelled sentences that a head of the model can "
            "read, and that have no critical finding. Give a few hundred."
        )
    return replace(model, heads=heads)


def _adjusted_detectors(model: Model, labelled: LabelledData) -> Mapping[str, Predictor]:
    """Return the detectors that all heads share, with a lower threshold if they doubt too many sentences."""
    if not (detectors := model.richest.detectors):
        return {}
    estimator = Estimator(replace(model, heads={"single": Head(model.inputs, detectors)}), quiet=True)
    parts = []
    for _, batch in labelled.batches():
        top = batch.top(1)
        outputs = estimator.outputs(top, np.zeros(len(top), int), Critical.nothing_in(top))
        parts.append(outputs["sentence"][~top.sourceless])
    p_intact = np.concatenate(parts)
    detector = detectors["sentence"]
    if np.mean(p_intact < detector.ok_above) <= _MAX_DOUBTED:
        return detectors
    return {**detectors, "sentence": with_threshold(detector, detector.ok_above, p_intact)}


def _predictions_by_head(
    estimator: Estimator, model: Model, labelled: LabelledData
) -> dict[str, dict[str, pa.Table]]:
    """Return the predictions of each head that can read the data, by level, in the model's order of heads.

    Rows with a critical finding are left out: it decides whatever the calibration is.
    """
    estimators = {name: Estimator(model.only(name), estimator.device, quiet=True) for name in model.heads}
    parts: dict[str, list[dict[str, pa.RecordBatch]]] = defaultdict(list)
    for first_list, batch in labelled.batches():
        labels = labelled.labels(batch)
        _, critical = estimator.checker.of_batch(batch, batch.lists.tokens)
        for name, head in model.heads.items():
            if (chosen := _sample(estimators[name].model, batch)).any():
                outputs = _outputs(estimators[name], batch, chosen, critical)
                parts[name].append(
                    labelled.predictions(head, batch, first_list, outputs, critical, labels, chosen)
                )
    return {
        name: {
            level: without_critical(pa.Table.from_batches(part[level] for part in parts[name]))
            for level in labelled.levels
        }
        for name in model.heads
        if name in parts
    }


def _readable(model: Model, batch: Batch) -> np.ndarray:
    """Return a mask of the hypotheses that a one-head model reads. A head for lists ignores their tails."""
    if model.reads_lists:
        return batch.lists.positions < model.inputs.longest_read
    return np.ones(len(batch.texts), bool)


def _sample(model: Model, batch: Batch) -> np.ndarray:
    """Return a mask of the hypotheses to calibrate a one-head model on: as in training, a few a list."""
    long_enough = batch.lists.lengths > int(model.reads_lists)
    usable_lists = model.inputs.offered(batch, model.richest.used) & long_enough
    lists = batch.lists.filter(_readable(model, batch))
    count = _SAMPLED_HYPOTHESES if model.reads_lists or "systems" in model.inputs.present else 0
    chosen = np.zeros(len(batch.texts), bool)
    chosen[lists.tokens] = sample_of(lists, count, np.full(len(batch), 0.5)) & lists.spread(usable_lists)
    return chosen


def _outputs(estimator: Estimator, batch: Batch, chosen: np.ndarray, critical: Critical) -> Columns:
    """Return a one-head model's outputs for a mask of hypotheses, and NaN for the others."""
    in_chosen_list = batch.lists.spread(batch.lists.sum(chosen) > 0)
    head_indices = np.where(in_chosen_list & _readable(estimator.model, batch), 0, -1)
    hypotheses = np.flatnonzero(chosen)
    outputs = {}
    for level, values in estimator.outputs(
        batch, head_indices, critical.take(hypotheses), hypotheses
    ).items():
        rows = LEVELS[level].rows(batch).spread(chosen)
        outputs[level] = np.full(len(rows), np.nan)
        outputs[level][rows] = values
    return outputs


def _recalibrated_head(head: Head, predictions: dict[str, pa.Table], labelled: LabelledData) -> Head:
    predictors = dict(head.predictors)
    rescaled_rows = {}
    for level, rows in predictions.items():
        if len(labels := rows["label"].unique()) == 1:
            raise InputError(
                f"{'Every' if labels[0].as_py() else 'No'} {LEVELS[level].noun} of the input is correct, "
                f"so there is nothing to calibrate on. {labelled.model.correctness[level]['definition']} "
                "Check that the labels fit the hypotheses."
                + " For scores on another scale, give --threshold."
                * (not LEVELS[level].has_tags)
            )
        predictors[level], rescaled_rows[level] = _rescaled(predictors[level], rows)
    validation = head.validation
    if (sentences := rescaled_rows.get("sentence")) is not None:
        validation = first_of_each_source(predictors["sentence"], sentences, labelled.data.source_ids)
    return replace(head, predictors=predictors, validation=validation)


def _rescaled(predictor: Predictor, rows: pa.Table) -> tuple[Predictor, pa.Table]:
    """Fit Platt scaling and thresholds to the rows. Return the predictor, and the rows with its outputs.

    A predictor that gives scores and not probabilities gets only new thresholds.
    """
    outputs, labels, ranks = (np.array(rows[name].to_numpy()) for name in (predictor.output, "label", "rank"))
    if predictor.calibration:
        logits = logits_of(outputs)
        scaling = platt(logits, labels, max(int((ranks == 0).sum()), _MIN_SENTENCES))
        predictor = predictor.recalibrated(scaling)
        outputs = scaling(logits)
    rows = rows.drop_columns(predictor.output).append_column(predictor.output, [outputs])
    return with_thresholds(predictor, outputs, labels), rows
