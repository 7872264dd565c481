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
from cemt.levels import LEVELS, SENTENCE, WORD
from cemt.models import Predictor
from cemt.models.detectors import with_threshold
from cemt.planting import REAL, Planted, plant
from cemt.store import Dataset, Examples, Shard, Table
from cemt.store.entries import digest
from cemt.training.config import Config
from cemt.training.config.model import MLPConfig
from cemt.training.data import Fold, RunData
from cemt.training.fit import Fitted, fit_all
from cemt.training.lightning.trainer import Fitter
from cemt.training.spec import ModelSpec, TrainingData
from cemt.training.task import Task

_LEAST_SENTENCES = 50  # of the real translations that are learned from
_MOST_WORDS = 20_000
_HELD_OUT = 7  # One source in so many decides when to stop.
_GROSS = "other_line", "half_missing"  # These kinds are planted twice.
_CAUGHT = 0.96  # the share of them that the threshold for sentences is to catch
_LEAST_ALARMS = {"sentence": 0.005, "word": 0.003}  # the share of real rows below a threshold
_HIDDEN = {"sentence": 20, "word": 8}
# These labels have no noise, so the detectors need hardly any penalty and can take long steps.
_MODEL = MLPConfig(regularisation=0.004, learning_rate=0.04, batches_per_epoch=12)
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
    """Return a detector for sentences and one for words, as far as the model has those `levels`.

    If there can be none, the saved model's fold says why.
    """
    wanted = config.planted.share and config.planted.kinds and config.model.has_detectors
    if not wanted or SENTENCE.name not in levels:
        return {}
    features = {
        level: _usable(data.heads[0].features[level])
        for level in (WORD.name, SENTENCE.name)
        if level in levels
    }
    lists = data.dataset.sample(fold.split.train, _MOST_WORDS, config.seed)
    if not features[SENTENCE.name]:
        reason = "none of its features compares a translation with its source"
    elif len(lists) < _LEAST_SENTENCES:
        reason = f"that takes {_LEAST_SENTENCES} training sentences"
    elif SENTENCE.name in (detectors := _fit(config, data, fold, lists, features, folder)):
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
    """Plant errors in these lists, and fit what detectors they can teach. The sentences' reads the words'."""
    sources, texts = data.dataset.first_pairs(lists)
    errors = _errors(config, data, fold, lists, sources, texts)
    planted = _as_fold(fold, lists, sources, errors, data.tokenizer)
    fitted: dict[str, Fitted] = {}
    for level in filter(features.get, features):
        words = fitted[WORD.name].for_pooling if WORD.name in fitted else None
        task = Task(planted, level, LEVELS[level].human_measure, value=0.5)
        spec = ModelSpec(task, features[level], _MODEL, _HIDDEN[level], words)
        if isinstance(outcome := fit_all([spec], Fitter(config, folder))[spec], Fitted):
            fitted[level] = outcome
    kinds = np.array([error.kind for error in errors])
    return {level: _with_threshold(detector, kinds) for level, detector in fitted.items()}


def _usable(offered: Iterable[Feature]) -> tuple[Feature, ...]:
    """Return the numeric features that need the text alone, or none if none of them reads both sides."""
    plain = [
        feature
        for feature in offered
        if feature.family.kind == Kind.NUMBER and feature.family.needs | feature.family.uses <= _TEXT
    ]
    compare = [feature for feature in plain if feature.family.side == "source_target"]
    return (*compare, *(f for f in plain if f.name in _ALSO and f not in compare)) if compare else ()


def _with_threshold(detector: Fitted, kinds: np.ndarray) -> Predictor:
    """Give a detector the lowest threshold that catches the gross errors.

    `kinds` has each list's kind of error.
    """
    rows = Table.join(list(TrainingData([detector.spec]).tables(np.ones(len(kinds), bool))))
    intact, level = detector.predictor(rows.features), detector.task.level
    real = intact[kinds[rows.lists] == REAL]
    gross = intact[np.isin(kinds[rows.lists], _GROSS)]
    wanted = np.quantile(real, _LEAST_ALARMS[level])
    if not LEVELS[level].has_tags and len(gross):
        wanted = max(wanted, np.quantile(gross, _CAUGHT))
    return with_threshold(detector.predictor, wanted, real)


def _errors(
    config: Config, data: RunData, fold: Fold, lists: np.ndarray, sources: list[str], texts: list[str]
) -> list[Planted]:
    """Return the real translations of these lists, and then copies of their first hypotheses with errors."""
    # People's translations are freer than a system's, and show the detectors what is no error either.
    references = chain.from_iterable(batch.first_references for batch in data.dataset.batches_of(lists))
    real = {*enumerate(texts), *((row, text) for row, text in enumerate(references) if text)}
    errors = [Planted.real(*pair) for pair in sorted(real)]
    kinds = [*config.planted.kinds, *(kind for kind in config.planted.kinds if kind in _GROSS)]
    # Words are borrowed within a corpus, and within a block of the cross-fitting, whose references its
    # resources have not seen.
    blocks = fold.examples.plan.resource_set_of[lists]
    for part in data.parts:
        language, in_corpus = part.checker.languages.target, part.lists[lists]
        for block in np.unique(blocks[in_corpus]).tolist():
            rows = np.flatnonzero(in_corpus & (blocks == block)).tolist()
            pairs = [sources[row] for row in rows], [texts[row] for row in rows]
            planted = plant(
                *pairs, kinds, data.tokenizer, language, config.seed + block, config.planted.share
            )
            errors += [error._replace(row=rows[error.row]) for error in planted]
    return errors


def _as_fold(
    fold: Fold, lists: np.ndarray, sources: list[str], errors: list[Planted], tokenizer: Tokenizer
) -> Fold:
    """Return a fold with a list for each error, which has the resources of the list that it was made from."""
    data, plan = fold.examples.data, fold.examples.plan
    key = digest("planted", sources, errors, tokenizer, data.store.code_key(_labelled, Batch))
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
    """Return a batch with a list for each error. An error has a rating of 0, and BAD tags where it is."""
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
