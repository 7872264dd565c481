"""Using a saved model's network in a run: as a source of features, or as the start of further training."""

from dataclasses import replace

import numpy as np

from cemt.console import say
from cemt.corpus import Tokenizer
from cemt.errors import InputError
from cemt.levels import LEVELS
from cemt.models import Model
from cemt.models.head import Validation
from cemt.neural.encoder_model import EncoderModel
from cemt.store import Dataset

_MANY = 0.2  # the share of the training sentences from which it matters that a network knows them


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


def as_resource(model: Model, dataset: Dataset, train: np.ndarray, words: Tokenizer) -> EncoderModel:
    """Return a model's network, to give features to a data set whose text is cut into these `words`."""
    assert model.resources.network
    seen = np.concatenate([model.has_seen(shard.batch()) for shard in dataset.shards])
    if (share := seen[train].mean()) > _MANY:
        say(
            f"resources.network was trained on {share:.0%} of these training sentences, and is too sure of "
            "them, so the new model will rely on it too much. Train on other sentences."
        )
    return replace(model.resources.network, words=words, cache_folder=dataset.store.state_folder)


def with_parts_of(start: Model, model: Model) -> Model:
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
    no_sentences = (
        Validation(np.empty(0), np.empty(0)) if not all(LEVELS[level].has_tags for level in kept) else None
    )
    heads = {
        name: replace(
            head, predictors={**head.predictors, **kept}, validation=head.validation or no_sentences
        )
        for name, head in model.heads.items()
    }
    return replace(
        model,
        heads=heads,
        correctness={**model.correctness, **{level: start.correctness[level] for level in kept}},
        trained_on=np.union1d(model.trained_on, start.trained_on),
    )
