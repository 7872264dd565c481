"""Which levels a run can train, and with which features."""

import numpy as np

from cemt.console import say
from cemt.corpus import Label
from cemt.errors import InputError
from cemt.features import GROUPS, Inputs, Selection, select
from cemt.features.inputs import RESOURCES
from cemt.features.network import LOGIT
from cemt.levels import LEVELS, SENTENCE, WORD
from cemt.store import Dataset
from cemt.training.config import Config
from cemt.training.label_check import lack_of_labels
from cemt.training.run_plugins import is_offered


def select_features(config: Config, inputs: Inputs, level: str, group: str) -> Selection:
    """Return the features of a group that the config chooses and that the inputs and resources allow."""
    if config.trains_network:
        return _features_of_network(config, inputs, level, group)
    resources = {
        "resources",
        *(name for name in RESOURCES - {"resources"} if getattr(config.resources, name)),
    }
    selection = select(
        level, inputs, group, config.features.include, config.features.exclude, resources=resources
    )
    selection.features = [
        feature for feature in selection.features if is_offered(feature.family, config.plugins)
    ]
    return selection


def _features_of_network(config: Config, inputs: Inputs, level: str, group: str) -> Selection:
    """Return what `model=encoder` reads: its network's outputs, and the chosen scores of the system."""
    # A classifier is not given the parts of the logit. It could undo the doubts, which matter more than the
    # validation data show.
    names = "network_*" if getattr(config.model, "regression", False) else LOGIT
    outputs = select(level, inputs, include=[names], resources={"network"})
    chosen = select(level, inputs, group, config.features.include, config.features.exclude).features
    outputs.features = [feature for feature in outputs.features if not feature.family.is_plugin]
    if outputs.features:
        outputs.features += [
            feature
            for feature in chosen
            if GROUPS["base"](feature.family) and is_offered(feature.family, config.plugins)
        ]
    return outputs


def why_empty(selection: Selection, level: str, group: str) -> str:
    """Return the message for a selection that has no feature."""
    reasons = "; ".join(dict.fromkeys(selection.left_out.values()))
    why = f"what it has {reasons}" if reasons else "none is selected"
    return f"The group `{group}` gives no {LEVELS[level].noun} feature: {why}."


def _problem(config: Config, dataset: Dataset, roles: np.ndarray, level: str, selection: Selection) -> str:
    """Return why a level cannot be trained, or an empty string. Test data need no labels."""
    measure = config.measure(level)
    for split in ("train", "val"):
        if split in roles and not dataset.counts(measure)[roles == split].any():
            offered = Label(sum(label for label in Label if dataset.labelled[label].any()))
            return lack_of_labels(
                level, measure, f"{'data.sets.NAME' if config.data.sets else 'data'}.{split}", offered
            )
    return "" if selection.features else why_empty(selection, level, config.features.group)


def choose_levels(
    config: Config, dataset: Dataset, roles: np.ndarray, inputs: Inputs
) -> tuple[dict[str, Selection], dict[str, Selection]]:
    """Return the features of the levels that are tested, and of those that are trained.

    A level that is asked for but cannot be trained is skipped. Words are trained without being asked for if
    the sentence model pools them. `roles` names the split whose files each list is from.
    """
    if config.study and not dataset.labelled[Label.REFERENCE][roles == "train"].any():
        raise InputError(
            "experiment=paper judges by references, as the paper does. "
            "Give data.train.references, or compare settings in a sweep instead."
        )
    offered = {
        level: select_features(config, inputs, level, config.features.group)
        for level in {*config.levels, WORD.name}
    }
    problems = {level: _problem(config, dataset, roles, level, offered[level]) for level in offered}
    tested = {level: offered[level] for level in config.levels if not problems[level]}
    if not tested:
        featureless = not all(offered[level].features for level in config.levels)
        hint = " Choose other features; `cemt features --list` describes them." if featureless else ""
        raise InputError(" ".join(problems[level] for level in config.levels) + hint)
    for level in config.levels:
        if problems[level]:
            say(f"{problems[level]} The {LEVELS[level].noun} level is skipped.")
    pooled = SENTENCE.name in tested and config.pools_words and not problems[WORD.name]
    return tested, tested | ({WORD.name: offered[WORD.name]} if pooled else {})
