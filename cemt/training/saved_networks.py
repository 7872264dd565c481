"""Using a saved model's network in a run: as a source of features, or as the start of further training."""

from dataclasses import replace

import numpy as np

from cemt.console import say
from cemt.errors import InputError
from cemt.labels import needs_aligner
from cemt.levels import SENTENCE
from cemt.models import Model
from cemt.models.head import Validation
from cemt.store import Dataset

_MANY = 0.05  # the share of sentences from which it matters that a network knows them


def model_with_network(key: str, name: str | None, device: str) -> Model | None:
    """Load the model that a key names, if it names one, and refuse one that has no network."""
    if name is None:
        return None
    model = Model.load(name, device)
    if not model.resources.network:
        raise InputError(
            f"{key}={name} has no network. Give `multilingual`, or a model that model=encoder trained."
        )
    return model


def warn_if_seen(model: Model, dataset: Dataset, lists: np.ndarray, what: str) -> None:
    """Say so if a model was trained on many of a mask of lists. `what` names those, and the consequence."""
    seen = np.concatenate([model.has_seen(shard.batch()) for shard in dataset.shards])
    if (share := seen[lists].mean()) > _MANY:
        say(f"The saved network was trained on {share:.0%} of the {what}.")


def with_untrained_levels(start: Model, model: Model) -> Model:
    """Complete a model that went on from `start` with the levels that its own data had no labels for.

    The network has kept its outputs at those levels, so their calibration still holds.
    """
    plainest = list(start.heads.values())[-1]
    kept = {
        level: predictor
        for level, predictor in plainest.predictors.items()
        if level not in model.correctness
        and all("network" in feature.family.needs for feature in predictor.features)
    }
    no_sentences = Validation(np.empty(0), np.empty(0)) if SENTENCE.name in kept else None
    heads = {
        name: replace(
            head, predictors={**head.predictors, **kept}, validation=head.validation or no_sentences
        )
        for name, head in model.heads.items()
    }
    resources = model.resources  # The labels of a kept level may need `start`'s dictionaries or NIST weights.
    if not resources.forward and any(needs_aligner(start.correctness[level]["measure"]) for level in kept):
        resources = replace(start.resources, network=resources.network)
    return replace(
        model,
        heads=heads,
        resources=resources,
        nist_weights=model.nist_weights if SENTENCE.name in model.correctness else start.nist_weights,
        correctness={**model.correctness, **{level: start.correctness[level] for level in kept}},
        trained_on=np.union1d(model.trained_on, start.trained_on),
    )
