"""The learners that need no gradients: Naive Bayes, and a single feature as the score."""

from collections.abc import Iterable

import numpy as np

from cemt.features import Feature, Kind
from cemt.features.registry import Columns
from cemt.levels import LEVELS
from cemt.models.calibration import platt
from cemt.models.naive_bayes import Coder, NaiveBayes
from cemt.models.scorers import SingleFeature
from cemt.training.config.model import NaiveBayesConfig
from cemt.training.learners import Learned
from cemt.training.lightning.trainer import Fitter
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.validation import iroc_of


def _varying(columns: Columns, features: Iterable[Feature]) -> list[Feature]:
    """Return the features that have one value a row, and not always the same."""
    narrow = (feature for feature in features if not feature.family.wide)
    return [feature for feature in narrow if columns[feature.name].min() < columns[feature.name].max()]


def learn_naive_bayes(data: TrainingData, fitter: Fitter) -> list[Learned | None]:
    """Count each feature on its own, so that one pass serves every spec."""
    task, sample, settings = data.task, data.train_sample, data.specs[0].model
    assert isinstance(settings, NaiveBayesConfig)
    if not (features := _varying(sample.features, data.features)):
        return [None] * len(data.specs)
    seen = {
        feature.name: np.empty(0, np.int64) for feature in features if feature.family.kind == Kind.IDENTITY
    }
    for table in data.train() if seen else ():
        seen = {name: np.union1d(values, table.features[name]) for name, values in seen.items()}
    coders = {
        name: Coder(seen[name]) if name in seen else Coder.quantiles(sample.features[name], settings.bins)
        for name in (feature.name for feature in features)
    }
    parts = ((table.features, task.labels(table)) for table in data.train())
    of_all_features = NaiveBayes.fit(coders, parts, settings.discount)

    def learned(spec: ModelSpec) -> Learned | None:
        if not (names := [feature.name for feature in spec.features if feature.name in coders]):
            return None
        # Features that say the same thing make the odds far too sure, by more than calibration expects.
        # Tags are scaled on validation rows, as the word prior has seen the training rows' labels.
        scorer = of_all_features.only(names)
        rows = data.val_sample if LEVELS[task.level].has_tags else sample
        return Learned(scorer, platt(scorer(rows.features), task.labels(rows)))

    return list(map(learned, data.specs))


def learn_single_feature(data: TrainingData, fitter: Fitter) -> list[Learned | None]:
    """Give each feature its sign on training data, and choose among a spec's features on validation data."""
    task, train, val = data.task, data.train_sample, data.val_sample
    names = [
        feature.name
        for feature in _varying(train.features, data.features)
        if feature.family.kind == Kind.NUMBER
    ]
    signs = {
        name: 1.0 if iroc_of(train.features[name], task.labels(train)) >= 0.5 else -1.0 for name in names
    }
    irocs = {name: iroc_of(sign * val.features[name], task.labels(val)) for name, sign in signs.items()}

    def learned(spec: ModelSpec) -> Learned | None:
        if not (candidates := [feature.name for feature in spec.features if feature.name in irocs]):
            return None
        name = max(candidates, key=irocs.__getitem__)
        # Folds may choose different features, whose scores are comparable only if standardised.
        values = train.features[name]
        mean, deviation = (float(values.mean()), float(values.std())) if len(candidates) > 1 else (0.0, 1.0)
        return Learned(SingleFeature([name], signs[name] / deviation, mean), None, f"({name})")

    return list(map(learned, data.specs))
