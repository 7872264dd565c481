"""Which levels a run can train, and with which features."""

import numpy as np

from cemt.console import say
from cemt.corpus import Label
from cemt.errors import InputError
from cemt.features import Inputs, Selection, select
from cemt.levels import LEVELS
from cemt.store import Dataset
from cemt.training.config import Config
from cemt.training.label_check import lack_of_labels


def choose(config: Config, inputs: Inputs, level: str, group: str) -> Selection:
    resources = {"resources", *(name for name in ("wordnet", "encoder") if getattr(config.resources, name))}
    return select(level, inputs, group, config.features.include, config.features.exclude, resources=resources)


def why_empty(selection: Selection, level: str, group: str) -> str:
    reasons = "; ".join(dict.fromkeys(selection.left_out.values()))
    why = f"what it has {reasons}" if reasons else "none is selected"
    return f"The group `{group}` gives no {level} feature: {why}."


def _problem(config: Config, dataset: Dataset, roles: np.ndarray, level: str, selection: Selection) -> str:
    """Why a level cannot be trained, if it cannot. `roles` names each list's split, or is empty."""
    measure = config.measure(level)
    for split in filter(None, dict.fromkeys(roles.tolist())):
        if not dataset.counts(measure)[roles == split].any():
            offered = Label(sum(label for label in Label if dataset.labelled[label].any()))
            return lack_of_labels(level, measure, split, offered)
    return "" if selection.features else why_empty(selection, level, config.features.group)


def _usable(config: Config, problems: dict[str, str], featureless: bool) -> list[str]:
    if all(problems[level] for level in config.levels):
        message = " ".join(problems[level] for level in config.levels)
        hint = " Choose other features; `cemt features --list` describes them."
        raise InputError(message + hint * featureless)
    for level in config.levels:
        if problems[level]:
            say(f"{problems[level]} The {level} level is skipped.")
    return [level for level in config.levels if not problems[level]]


def choose_levels(
    config: Config, dataset: Dataset, roles: np.ndarray, inputs: Inputs
) -> tuple[dict[str, Selection], dict[str, Selection]]:
    """The features of the levels that are tested; and of those trained, which include pooled words."""
    if config.study and not dataset.labelled[Label.REFERENCE][roles == "train"].any():
        raise InputError(
            "experiment=paper judges by references, as the paper does. "
            "Give data.train.references, or compare settings in a sweep instead."
        )
    offered = {level: choose(config, inputs, level, config.features.group) for level in LEVELS}
    problems = {level: _problem(config, dataset, roles, level, offered[level]) for level in LEVELS}
    featureless = not all(offered[level].features for level in config.levels)
    selections = {level: offered[level] for level in _usable(config, problems, featureless)}
    untested = np.where(roles == "test", "", roles)  # What the test data lack must not change the model.
    pooled = "sentence" in selections and config.model.pools
    pooled = pooled and not _problem(config, dataset, untested, "word", offered["word"])
    return selections, selections | ({"word": offered["word"]} if pooled else {})
