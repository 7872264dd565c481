"""Training the detectors of planted errors.

A good system's output has few omissions and no translations of other lines, so its labels cannot teach them.
They are planted in training sentences alone, and labelled by where they were planted.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from cemt.checks import Languages
from cemt.corpus import Batch, Label, Lists, Tokenizer
from cemt.corpus.splits import Split
from cemt.features import Feature, Inputs, Kind
from cemt.models import Predictor
from cemt.models.detectors import with_threshold
from cemt.planting import Planted, plant
from cemt.store import Dataset, Examples, Shard, Table
from cemt.store.entries import digest
from cemt.training.config import Config, Model
from cemt.training.data import Fold, RunData
from cemt.training.design import Design, Material
from cemt.training.fit import Fitted, fit_all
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
    config: Config, data: RunData, fold: Fold, levels: Iterable[str], folder: Path
) -> dict[str, Predictor]:
    """By level. They need sentence features that compare the two sides, and enough sentences."""
    features = {level: _usable(data.views[0].features[level]) for level in levels}
    lists = data.dataset.sample(fold.split.train, _MOST_WORDS, config.seed)
    wanted = config.planted.share and config.planted.kinds and config.model.kind != "direct"
    if not wanted or not features.get("sentence") or len(lists) < _LEAST_SENTENCES:
        return {}
    planted, kinds = _planted_fold(config, fold, lists, data.checker.languages)
    settings = replace(config, model=Model(regularisation=_REGULARISATION))
    fitted: dict[str, Fitted] = {}
    for level in sorted(filter(features.get, features), reverse=True):
        words = fitted["word"].for_pooling if "word" in fitted else None
        task = Task(planted, level, _MEASURES[level], value=0.5)
        design = Design(task, features[level], "mlp", _HIDDEN[level], words)
        if isinstance(outcome := fit_all(settings, [design], folder)[design], Fitted):
            fitted[level] = outcome
    if "sentence" not in fitted:
        return {}
    return {level: _finished(detector, kinds) for level, detector in fitted.items()}


def _usable(offered: Iterable[Feature]) -> tuple[Feature, ...]:
    """Of the run's features, the numbers that need the text alone. None, unless some read both sides."""
    plain = [
        feature
        for feature in offered
        if feature.family.kind == Kind.NUMBER and feature.family.needs | feature.family.uses <= _TEXT
    ]
    compare = [feature for feature in plain if feature.family.side == "source_target"]
    return (*compare, *(f for f in plain if f.name in _ALSO and f not in compare)) if compare else ()


def _finished(detector: Fitted, kinds: np.ndarray) -> Predictor:
    """With a threshold that as few real rows fall below as catching the gross errors allows.

    `kinds` has each list's kind of error, which is empty for a real translation.
    """
    rows = Table.join(list(Material([detector.design]).tables(np.ones(len(kinds), bool))))
    intact, kinds = detector.predictor(rows.features), kinds[rows.lists]
    real, gross, level = intact[kinds == ""], intact[np.isin(kinds, _GROSS)], detector.task.level
    wanted = np.quantile(real, _LEAST_ALARMS[level])
    if level == "sentence" and len(gross):
        wanted = max(wanted, np.quantile(gross, _CAUGHT))
    return with_threshold(detector.predictor, wanted, real)


def _planted_fold(
    config: Config, fold: Fold, lists: np.ndarray, languages: Languages
) -> tuple[Fold, np.ndarray]:
    """The first translations of these lists, then their copies with errors; and each one's kind."""
    examples, tokenizer = fold.examples, config.data.tokenizer
    sources, texts = examples.data.first_pairs(lists)
    kinds = [*config.planted.kinds, *(kind for kind in config.planted.kinds if kind in _GROSS)]
    recipes, errors = examples.plan.recipe_of[lists], []
    # Words are borrowed within a block of the cross-fitting, whose references its resources have not seen.
    for recipe in np.unique(recipes).tolist():
        rows = np.flatnonzero(recipes == recipe).tolist()
        block = [sources[row] for row in rows], [texts[row] for row in rows]
        made = plant(
            *block,
            kinds,
            tokenizer,
            languages.target,
            config.seed + recipe,
            config.planted.share,
        )
        errors += [error._replace(row=rows[error.row]) for error in made]
    references = chain.from_iterable(batch.first_references for batch in examples.data.batches_of(lists))
    # People's translations are freer than a system's, and show the detectors what is no error either.
    real = {*enumerate(texts), *((row, text) for row, text in enumerate(references) if text)}
    errors = [*(Planted(row, "", text, 0, 0) for row, text in sorted(real)), *errors]
    origins = lists[[error.row for error in errors]]
    arrays = cache(lambda: _labelled(sources, errors, tokenizer).to_arrays())
    shard = Shard(examples.data.store, digest("planted", sources, errors, tokenizer), arrays)
    dataset = Dataset([shard], examples.data.device)
    plan, nothing = (
        replace(examples.plan, recipe_of=examples.plan.recipe_of[origins]),
        np.zeros(len(errors), bool),
    )
    held_out = dataset.source_ids % _HELD_OUT == 0
    planted = Examples(dataset, Inputs(frozenset({"source"})), plan, nothing)
    return Fold(fold.name, Split(~held_out, held_out, nothing), planted), np.array(
        [error.kind for error in errors]
    )


def _labelled(sources: list[str], errors: list[Planted], tokenizer: Tokenizer) -> Batch:
    """A list for each error. One of no `kind` is a real translation."""
    rows, kinds, texts, firsts, lasts = zip(*errors, strict=True)
    lines = np.arange(len(errors) + 1)
    lists = Lists("planted errors", lines[1:], lines, pa.array(texts), pa.array(sources).take(list(rows)))
    starts, ends = tokenizer.cut(lists.texts).spans()
    planted = np.maximum(starts.tokens, starts.spread(np.array(firsts))) < np.minimum(
        ends.tokens, ends.spread(np.array(lasts))
    )
    return replace(
        Batch.of(lists, tokenizer),
        ratings=np.array([not kind for kind in kinds], np.float64),
        tags=(~planted).astype(np.int8),
        labelled=np.full(len(errors), Label.RATING | Label.TAGS, np.int8),
    )
