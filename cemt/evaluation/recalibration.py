"""Fitting a model's probabilities to a new domain. Its networks stay as they are."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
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
from cemt.models.calibration import logits_of, platt
from cemt.models.detectors import with_threshold
from cemt.store.examples import sample_of

_LEAST = 50  # labelled sentences
_SAMPLE = 9  # hypotheses of each list beside the first, as in training
_MISLED = 0.12  # the share of sentences that a detector may doubt: twice the most that it does in training


def recalibrated(estimator: Estimator, labelled: Labelled) -> Model:
    """With each head that these data can supply. The others would keep the old domain's probabilities."""
    if estimator.checker.ignored:
        raise InputError("A model's bound on precision is for all the checks. Recalibrate without --ignore.")
    detectors, sources, heads = _detectors(estimator.model, labelled), labelled.data.source_ids, {}
    old = {name: replace(head, detectors=detectors) for name, head in estimator.model.heads.items()}
    model = replace(estimator.model, heads=old, languages=estimator.languages)
    alone = {name: Estimator(model.only(name), estimator.device, quiet=True) for name in model.heads}
    parts: dict[str, list[dict[str, pa.RecordBatch]]] = defaultdict(list)
    for first, batch in labelled.batches():
        labels, (_, critical) = labelled.labels(batch), estimator.checker.of_batch(batch, batch.lists.tokens)
        for name, head in model.heads.items():
            if (chosen := _sample(model, name, batch)).any():
                outputs = _outputs(alone[name], batch, chosen, critical)
                parts[name].append(labelled.rows(head, batch, first, outputs, critical, labels, chosen))
    for name, head in model.heads.items():
        if name in parts:
            rows = {
                level: _without_critical(part[level] for part in parts[name]) for level in labelled.levels
            }
            if all(len(np.unique(sources[table["list"].to_numpy()])) >= _LEAST for table in rows.values()):
                heads[name] = _refitted(head, rows, labelled)
    if not heads:
        raise InputError(
            f"Recalibration needs {_LEAST} or more labelled sentences that a head of the model can read, "
            "and that have no critical finding. Give a few hundred."
        )
    return replace(model, heads=heads)


def _without_critical(parts: Iterable[pa.RecordBatch]) -> pa.Table:
    """A critical finding decides whatever the calibration is."""
    rows = pa.Table.from_batches(parts)
    return rows.filter(~rows["critical"].to_numpy())


def _detectors(model: Model, labelled: Labelled) -> Mapping[str, Predictor]:
    """The detectors that all heads share, with a lower threshold if this domain misleads them."""
    if not (detectors := model.richest.detectors):
        return {}
    alone = Estimator(replace(model, heads={"single": Head(model.inputs, detectors)}), quiet=True)
    parts = []
    for firsts in (batch.top(1) for _, batch in labelled.batches()):
        outputs = alone.outputs(
            firsts, np.zeros(len(firsts), int), Critical.nothing(firsts.hypotheses.lengths)
        )
        parts.append(outputs["sentence"][~firsts.sourceless])
    intact, old = np.concatenate(parts), detectors["sentence"]
    if np.mean(intact < old.ok_above) <= _MISLED:
        return detectors
    return {**detectors, "sentence": with_threshold(old, old.ok_above, intact)}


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
    predictors, validation = dict(head.predictors), head.validation
    for level, table in rows.items():
        if len(labels := table["label"].unique()) == 1:
            raise InputError(
                f"{'Every' if labels[0].as_py() else 'No'} {level} of the input is correct, "
                f"so there is nothing to calibrate on. {labelled.model.correctness[level]['definition']} "
                "Check that the labels fit the hypotheses."
            )
        predictors[level], table = _rescaled(predictors[level], table)
        if level == "sentence":
            validation = first_of_each_source(predictors[level], table, labelled.data.source_ids)
    return replace(head, predictors=predictors, validation=validation)


def _rescaled(predictor: Predictor, rows: pa.Table) -> tuple[Predictor, pa.Table]:
    """The predictor, and the rows with its new outputs. A score gets only new thresholds."""
    outputs, labels, ranks = (np.array(rows[name].to_numpy()) for name in (predictor.output, "label", "rank"))
    if predictor.calibration:
        logits = logits_of(outputs)
        change = platt(logits, labels, max(int((ranks == 0).sum()), _LEAST))
        predictor, outputs = predictor.recalibrated(change), change(logits)
    rows = rows.drop_columns(predictor.output).append_column(predictor.output, [outputs])
    return with_thresholds(predictor, outputs, labels), rows
