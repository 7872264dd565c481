"""Fitting a model's probabilities to a new domain. Its networks stay as they are."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cemt.errors import InputError
from cemt.estimator import Estimator
from cemt.evaluation.judging import with_thresholds
from cemt.evaluation.labelled import Labelled
from cemt.models import Head, Model, Predictor, Validation
from cemt.models.calibration import platt
from cemt.store.examples import sample_of

_LEAST = 50  # labelled sentences
_SAMPLE = 9  # hypotheses of each list beside the first, as in training
Rows = dict[str, np.ndarray]  # output, label, rank and source


def recalibrated(estimator: Estimator, labelled: Labelled) -> Model:
    """With each head that these data can supply. The others would keep the old domain's probabilities."""
    model, heads = estimator.model, {}
    for name, head in model.heads.items():
        rows = _rows(Estimator(model.only(name), estimator.device, quiet=True), labelled)
        if rows and all(len(np.unique(own["source"])) >= _LEAST for own in rows.values()):
            heads[name] = _refitted(head, rows, labelled)
    if not heads:
        raise InputError(
            f"Recalibration needs {_LEAST} or more labelled sentences that a head of the model can read. "
            "Give a few hundred."
        )
    return replace(model, heads=heads)


def _rows(estimator: Estimator, labelled: Labelled) -> dict[str, Rows]:
    """By level, the labelled rows that the model's one head is for."""
    model, sources = estimator.model, labelled.data.source_ids
    [(name, head)] = model.heads.items()
    reads_lists, parts = name.startswith("list"), defaultdict(list)
    for first, batch in labelled.batches():
        batch = batch.top(model.inputs.longest_read if reads_lists else None)
        offered = model.inputs.offered(batch, head.used) & (batch.lists.lengths > int(reads_lists))
        if not len(lists := np.flatnonzero(offered)):
            continue
        batch = batch.take(lists)
        others = _SAMPLE if reads_lists or "systems" in model.inputs.present else 0
        shown = sample_of(batch.lists, others, np.full(len(batch), 0.5))
        outputs = estimator.outputs(batch, np.zeros(len(shown), int), np.flatnonzero(shown))
        for level in labelled.levels:
            truth = labelled.truth(level, batch)
            kept = shown[truth.hypotheses] & truth.known
            hypotheses = truth.hypotheses[kept]
            parts[level].append(
                {
                    "output": outputs[level][kept[shown[truth.hypotheses]]],
                    "label": truth.labels[kept],
                    "rank": batch.lists.positions[hypotheses],
                    "source": sources[first + lists[batch.lists.rows[hypotheses]]],
                }
            )
    return {
        level: {key: np.concatenate([part[key] for part in own]) for key in own[0]}
        for level, own in parts.items()
    }


def _refitted(head: Head, rows: dict[str, Rows], labelled: Labelled) -> Head:
    predictors, validation = dict(head.predictors), head.validation
    for level, own in rows.items():
        if own["label"].min() == own["label"].max():
            which = "Every" if own["label"][0] else "No"
            raise InputError(
                f"{which} {level} of the input is correct, so there is nothing to calibrate on. "
                f"{labelled.model.correctness[level]['definition']} Check that the labels fit the hypotheses."
            )
        predictors[level], outputs = _rescaled(predictors[level], own)
        if level == "sentence":
            tops = np.flatnonzero(own["rank"] == 0)
            tops = tops[np.unique(own["source"][tops], return_index=True)[1]]
            validation = Validation(predictors[level].confidence(outputs[tops]), own["label"][tops])
    return replace(head, predictors=predictors, validation=validation)


def _rescaled(predictor: Predictor, rows: Rows) -> tuple[Predictor, np.ndarray]:
    """The predictor, and its new outputs. A score has no scale to fit, and only gets new thresholds."""
    outputs, labels = rows["output"], rows["label"]
    if old := predictor.calibration:
        logits = np.log(outputs / (1 - outputs))
        change = platt(logits, labels, max(int((rows["rank"] == 0).sum()), _LEAST))
        predictor = replace(predictor, calibration=old.then(change), as_trained=predictor.as_trained or old)
        outputs = change(logits)
    return with_thresholds(predictor, outputs, labels), outputs
