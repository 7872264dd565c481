"""Training the detectors of planted errors.

A good system's output has few omissions and no translations of other lines, so its labels cannot teach them.
They are planted in training sentences alone, and labelled by where they were planted.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.console import say
from cemt.corpus import Batch, Label, Lists, Tokenizer
from cemt.corpus.splits import Split
from cemt.features import Feature, Inputs, Kind
from cemt.models import Predictor
from cemt.models.detectors import with_threshold
from cemt.planting import REAL, Planted, plant
from cemt.store import Dataset, Examples, Shard, Table
from cemt.store.entries import digest
from cemt.training.config import Config, Model
from cemt.training.data import Fold, RunData
from cemt.training.fit import Fitted, fit_all
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task

_LEAST_SENTENCES, _MOST_WORDS = 50, 20_000  # of the real translations that are learned from
_HELD_OUT = 7  # One source in so many decides when to stop.
# These kinds are planted twice, and the sentences' threshold is to catch this share of them.
_GROSS, _CAUGHT = ("other_line", "half_missing"), 0.96
_LEAST_ALARMS = {"sentence": 0.005, "word": 0.003}  # the share of real rows below a threshold
_HIDDEN = {"sentence": 20, "word": 8}
_REGULARISATION = 0.004  # These labels have no noise.
_MEASURES = {"sentence": "human", "word": "tags"}  # A planted error is a rating of 0, and BAD tags.
_TEXT = {"source", "resources"}  # A planted error has no scores, and an encoder would take long over so many.
# Beside the features that compare the two sides. Others would learn the domain more than the errors.
_ALSO = (
    "source_length",
    "target_length",
    "source_lm_unknown",
    "target_lm_unknown",
    "target_lm",
    "lm",
    "lm_unigram",
)


def fit_detectors(
    config: Config, data: RunData, fold: Fold, levels: Collection[str], folder: Path
) -> dict[str, Predictor]:
    """By level, for a model that judges sentences. The saved model's fold says so if there can be none."""
    wanted = config.planted.share and config.planted.kinds and config.model.kind != "direct"
    if not wanted or "sentence" not in levels:
        return {}
    features = {level: _usable(data.head_inputs[0].features[level]) for level in levels}
    lists = data.dataset.sample(fold.split.train, _MOST_WORDS, config.seed)
    if not features["sentence"]:
        reason = "none of its features compares a translation with its source"
    elif len(lists) < _LEAST_SENTENCES:
        reason = f"that takes {_LEAST_SENTENCES} training sentences"
    elif "sentence" in (detectors := _fit(config, data, fold, lists, features, folder)):
        return detectors
    else:
        reason = "too few of its sentences allow the kinds of planted.kinds"
    if not fold.name:
        say(f"The model learns no planted errors: {reason}.")
    return {}


def _fit(
    config: Config,
    data: RunData,
    fold: Fold,
    lists: np.ndarray,
    features: Mapping[str, tuple[Feature, ...]],
    folder: Path,
) -> dict[str, Predictor]:
    """The detectors that errors planted in these lists can teach. The sentences' reads the words'."""
    errors = _errors(config, fold, lists, data.checker.languages.target)
    planted = _as_fold(fold, lists, errors, config.data.tokenizer)
    settings = replace(config, model=Model(regularisation=_REGULARISATION))
    fitted: dict[str, Fitted] = {}
    for level in sorted(filter(features.get, features), reverse=True):
        words = fitted["word"].for_pooling if "word" in fitted else None
        spec = ModelSpec(
            Task(planted, level, _MEASURES[level], value=0.5), features[level], "mlp", _HIDDEN[level], words
        )
        if isinstance(outcome := fit_all(settings, [spec], folder)[spec], Fitted):
            fitted[level] = outcome
    kinds = np.array([error.kind for error in errors])
    return {level: _with_threshold(detector, kinds) for level, detector in fitted.items()}


def _usable(offered: Iterable[Feature]) -> tuple[Feature, ...]:
    """Of the run's features, the numbers that need the text alone. None, unless some read both sides."""
    plain = [
        feature
        for feature in offered
        if feature.family.kind == Kind.NUMBER and feature.family.needs | feature.family.uses <= _TEXT
    ]
    compare = [feature for feature in plain if feature.family.side == "source_target"]
    return (*compare, *(f for f in plain if f.name in _ALSO and f not in compare)) if compare else ()


def _with_threshold(detector: Fitted, kinds: np.ndarray) -> Predictor:
    """With a threshold that as few real rows fall below as catching the gross errors allows.

    `kinds` has each list's kind of error.
    """
    rows = Table.join(list(TrainingData([detector.spec]).tables(np.ones(len(kinds), bool))))
    intact, kinds = detector.predictor(rows.features), kinds[rows.lists]
    real, gross, level = intact[kinds == REAL], intact[np.isin(kinds, _GROSS)], detector.task.level
    wanted = np.quantile(real, _LEAST_ALARMS[level])
    if level == "sentence" and len(gross):
        wanted = max(wanted, np.quantile(gross, _CAUGHT))
    return with_threshold(detector.predictor, wanted, real)


def _errors(config: Config, fold: Fold, lists: np.ndarray, language: str | None) -> list[Planted]:
    """The real translations of these lists, and then copies of their first hypotheses with errors."""
    data, recipes = fold.examples.data, fold.examples.plan.resource_set_of[lists]
    sources, texts = data.first_pairs(lists)
    # People's translations are freer than a system's, and show the detectors what is no error either.
    references = chain.from_iterable(batch.first_references for batch in data.batches_of(lists))
    real = {*enumerate(texts), *((row, text) for row, text in enumerate(references) if text)}
    errors = [Planted.real(*pair) for pair in sorted(real)]
    kinds = [*config.planted.kinds, *(kind for kind in config.planted.kinds if kind in _GROSS)]
    # Words are borrowed within a block of the cross-fitting, whose references its resources have not seen.
    for recipe in np.unique(recipes).tolist():
        rows = np.flatnonzero(recipes == recipe).tolist()
        block = [sources[row] for row in rows], [texts[row] for row in rows]
        made = plant(
            *block, kinds, config.data.tokenizer, language, config.seed + recipe, config.planted.share
        )
        errors += [error._replace(row=rows[error.row]) for error in made]
    return errors


def _as_fold(fold: Fold, lists: np.ndarray, errors: list[Planted], tokenizer: Tokenizer) -> Fold:
    """A data set with a list for each error, which has the resources of the list that it was made from."""
    data, plan = fold.examples.data, fold.examples.plan
    sources, _ = data.first_pairs(lists)
    key = digest("planted", sources, errors, tokenizer)
    dataset = Dataset(
        [Shard(data.store, key, lambda: _labelled(sources, errors, tokenizer).to_arrays())], data.device
    )
    plan = replace(plan, resource_set_of=plan.resource_set_of[lists[[error.row for error in errors]]])
    held_out, none = dataset.source_ids % _HELD_OUT == 0, np.zeros(len(errors), bool)
    return Fold(
        fold.name,
        Split(~held_out, held_out, none),
        Examples(dataset, Inputs(frozenset({"source"})), plan, none),
    )


def _labelled(sources: list[str], errors: list[Planted], tokenizer: Tokenizer) -> Batch:
    """A list for each error."""
    rows, kinds, texts, firsts, lasts = zip(*errors, strict=True)
    lines = np.arange(len(errors) + 1)
    lists = Lists("planted errors", lines[1:], lines, pa.array(texts), pa.array(sources).take(list(rows)))
    starts, ends = tokenizer.cut(lists.texts).spans()
    planted = np.maximum(starts.tokens, starts.spread(np.array(firsts))) < np.minimum(
        ends.tokens, ends.spread(np.array(lasts))
    )
    return replace(
        Batch.of(lists, tokenizer),
        ratings=np.array([kind == REAL for kind in kinds], np.float64),
        tags=(~planted).astype(np.int8),
        labelled=np.full(len(errors), Label.RATING | Label.TAGS, np.int8),
    )
