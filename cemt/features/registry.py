"""The list of all families of features, and the paper's groups as queries on it."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import TypeVar

from cemt.errors import InputError
from cemt.features.families import Columns as Columns
from cemt.features.families import Compute, Family, families_of
from cemt.features.families import Feature as Feature
from cemt.features.families import Kind as Kind
from cemt.features.inputs import MEANINGS, NAMED_SCORES, RESOURCES, SYSTEM_SCORES, Inputs, meaning
from cemt.levels import LEVELS, SOURCE_WORD
from cemt.plugins import is_redefinition, is_valid_name, name_of

C = TypeVar("C", bound=Compute)

FAMILIES: list[Family] = []
SIDES = "source", "target", "source_target"

GROUPS: dict[str, Callable[[Family], bool]] = {
    "all": lambda family: True,
    "base": lambda family: bool(family.needs & SYSTEM_SCORES) and family.needs - {"source"} <= SYSTEM_SCORES,
    "base_dependent": lambda family: family.base_dependent,
    "base_independent": lambda family: not family.base_dependent,
    "source": lambda family: family.side == "source",
    "target": lambda family: family.side == "target",
    "source_target": lambda family: family.side == "source_target",
    "nbest": lambda family: "list" in family.needs,
    "single": lambda family: "list" not in family.needs,
}

# Other columns that stand beside the features, in a table or among a sentence model's inputs.
_RESERVED_NAMES = {"id", "key", "rank", "position", "werg", "nist", "pos", "wer", "per"} | {
    f"words_{statistic}" for statistic in ("mean", "least", "pairs", "doubtful", "sure")
}


def family(
    level: str,
    side: str,
    features: dict[str, str],
    needs: Iterable[str] = (),
    uses: Iterable[str] = (),
    *,
    kind: Kind = Kind.NUMBER,
    version: int = 1,
) -> Callable[[C], C]:
    """Return a decorator that registers a function from a `Context` to a dict of features by name.

    Each feature has a value for each row of the level: one for each hypothesis, or for each of its words or
    source words. Those may come flat, or as a list for each hypothesis.

    Args:
        level: `sentence`, `word` or `source_word`.
        side: the text that it reads, `source`, `target` or `source_target`.
        features: a description of each feature, by name.
        needs: the other inputs that it reads, as keys of `MEANINGS`. Without them it is left out. One that
            compares the hypotheses of an N-best list needs `list`, or else may see only a sample of them.
        uses: inputs that it reads only if `context.inputs.present` has them.
        version: to be raised when the values change, so that models trained on the old ones refuse it.
    """

    def register(compute: C) -> C:
        needed, used = ({names} if isinstance(names, str) else set(names) for names in (needs, uses))
        if side != "target" or LEVELS.get(level) is SOURCE_WORD:
            needed.add("source")
        if "wordnet" in needed:
            needed.add("resources")
        new = Family(level, side, frozenset(needed), frozenset(used), features, compute, kind, version)
        if new.is_plugin:
            _check_declaration(new)
            FAMILIES[:] = [old for old in FAMILIES if not _is_replaced(old, new)]
        FAMILIES.append(new)
        return compute

    return register


def _is_replaced(old: Family, new: Family) -> bool:
    """Tell whether a family is an earlier definition of a new one, as in a notebook."""
    shares_names = old.level == new.level and not old.descriptions.keys().isdisjoint(new.descriptions)
    return shares_names and is_redefinition(old.compute, new.compute)


def _check_declaration(new: Family) -> None:
    """Refuse a plug-in's family if an argument of `family` is wrong."""
    what = f"The feature function {name_of(new.compute)}"
    choices: list[tuple[str, Iterable[str], Iterable[str]]] = [
        ("level", [new.level], LEVELS),
        ("side", [new.side], SIDES),
        ("need", new.needs, MEANINGS),
        ("use", new.uses, [name for name in MEANINGS if name not in {"list", *RESOURCES}]),
    ]
    for noun, values, allowed in choices:
        if unknown := [value for value in values if value not in allowed]:
            raise InputError(f"{what} has the {noun} {unknown[0]!r}. Choose from {', '.join(allowed)}.")
    if not isinstance(new.kind, Kind) or type(new.version) is not int:
        raise InputError(f"{what} needs a Kind as its kind, and a whole number as its version.")
    descriptions = new.descriptions
    if not (
        isinstance(descriptions, Mapping)
        and descriptions
        and all(isinstance(text, str) for text in descriptions.values())
    ):
        raise InputError(
            f'{what} must describe its features in a dict, such as {{"my_feature": "what it is"}}.'
        )
    others = [old for old in FAMILIES if old.level == new.level and not _is_replaced(old, new)]
    has_scores = bool(new.needs & {"word_scores", *NAMED_SCORES})
    for name in descriptions:
        if not is_valid_name(str(name).replace("*", "x") if has_scores else name):
            raise InputError(f"{what} cannot name a feature {name!r}. Use letters, digits and underscores.")
        owners = [old.module for old in others if matches(name, old.descriptions)]
        if owners or name in _RESERVED_NAMES:
            owner = owners[0] if owners else "cemt"
            raise InputError(
                f"{what} names a {LEVELS[new.level].noun} feature {name}, which {owner} has taken. Rename it."
            )


@dataclass
class Selection:
    """The features that were asked for: those that can be computed, and those that cannot."""

    features: list[Feature] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Tell whether a name is one of these names or globs."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def select(
    level: str,
    inputs: Inputs,
    group: str = "all",
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    *,
    resources: Set[str] = frozenset({"resources"}),
) -> Selection:
    """Choose a group's features that the inputs allow, and that match any `include` but no `exclude`."""
    selection, available = Selection(), inputs.present | resources
    for candidate in FAMILIES:
        if candidate.level == level and GROUPS[group](candidate):
            lacking = meaning(candidate.needs - available)
            for feature in candidate.features(inputs.score_names, inputs.word_score_names):
                if matches(feature.name, include or ["*"]) and not matches(feature.name, exclude):
                    if lacking:
                        selection.left_out[feature.name] = f"needs {lacking}"
                    else:
                        selection.features.append(feature)
    return selection


def inputs_used(features: Iterable[Feature], inputs: Inputs) -> set[str]:
    """Return the keys of `MEANINGS` that these features read, for training data with these inputs."""
    return {name for family in families_of(features) for name in family.needs | family.uses & inputs.present}


def check_patterns(
    patterns: Iterable[str],
    score_names: Sequence[str] | None = None,
    word_score_names: Sequence[str] | None = None,
) -> None:
    """Refuse a name or glob that matches no feature.

    Until the names of the system's scores, or of those for words, are known, any name will do for them.
    """
    names, placeholders = [], []
    for candidate in FAMILIES:
        features = [feature.name for feature in candidate.features(score_names or [], word_score_names or [])]
        names += features
        if (word_score_names if "word_scores" in candidate.needs else score_names) is None:
            placeholders += features
    for pattern in patterns:
        may_match = matches(pattern, placeholders) or (score_names is None and pattern.startswith("*"))
        if not may_match and not any(matches(name, [pattern]) for name in names):
            close = "".join(f" Did you mean {name}?" for name in get_close_matches(pattern, names, 1))
            raise InputError(f"No feature matches {pattern!r}.{close} `cemt features --list` describes them.")
