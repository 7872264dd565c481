"""Every feature with its tags, and the paper's groups as queries on them."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import Enum
from fnmatch import fnmatchcase

import numpy as np

from cemt.errors import InputError
from cemt.features.context import Context
from cemt.features.inputs import MEANINGS, SEARCH, SYSTEM_SCORES, Inputs

Columns = dict[str, np.ndarray]  # a value for each hypothesis, or for each word, by feature name
Compute = Callable[[Context], Columns]


class Kind(Enum):
    """What a feature's values are. A model learns what all but numbers say, and takes that as its input."""

    NUMBER = np.float32
    IDENTITY = np.int64
    BAG = np.int32  # a row of identities, filled up with 0
    VECTOR = np.float16  # a row of numbers


@dataclass(frozen=True, eq=False)
class Family:
    """Features that are computed together and share their tags."""

    level: str
    side: str  # source, target or source_target
    needs: frozenset[str]  # keys of MEANINGS
    uses: frozenset[str]  # what it also reads if the training data had it
    descriptions: dict[str, str]  # by name, in which `*` stands for each of the system's scores
    compute: Compute
    kind: Kind = Kind.NUMBER
    version: int = 1  # Its author raises this when the values change, and saved models then refuse it.

    @property
    def module(self) -> str:
        """The name of the module that defines it."""
        return self.compute.__module__

    @property
    def is_plugin(self) -> bool:
        """Whether it is defined outside cemt."""
        return self.module.partition(".")[0] != "cemt"

    @property
    def name(self) -> str:
        return f"{self.level}.{self.compute.__name__}"

    @property
    def base_dependent(self) -> bool:
        """Whether it takes more from the system than one translation."""
        return bool(self.needs & {"list", "alignment", "phrases", "search", *SYSTEM_SCORES})

    @property
    def dtype(self) -> type:
        return self.kind.value

    @property
    def wide(self) -> bool:
        """Whether each value is a row. Only networks take those."""
        return self.kind in (Kind.BAG, Kind.VECTOR)

    def features(self, score_names: Sequence[str]) -> list["Feature"]:
        if "search" in self.needs:
            score_names = [name.removeprefix(SEARCH) for name in score_names if name.startswith(SEARCH)]
        else:
            score_names = [name for name in score_names if not name.startswith(SEARCH)]
        return [
            Feature(name.replace("*", score), description, self)
            for name, description in self.descriptions.items()
            for score in (score_names or ["*"] if "*" in name else [""])
        ]


@dataclass(frozen=True)
class Feature:
    name: str
    description: str
    family: Family


FAMILIES: list[Family] = []

GROUPS: dict[str, Callable[[Family], bool]] = {
    "all": lambda family: True,
    "base": lambda family: bool(family.needs & SYSTEM_SCORES) and family.needs <= SYSTEM_SCORES,
    "base_dependent": lambda family: family.base_dependent,
    "base_independent": lambda family: not family.base_dependent,
    "source": lambda family: family.side == "source",
    "target": lambda family: family.side == "target",
    "source_target": lambda family: family.side == "source_target",
    "nbest": lambda family: "list" in family.needs,
    "single": lambda family: "list" not in family.needs,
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
) -> Callable[[Compute], Compute]:
    """Register a function that computes the named features. One that looks at the source needs it."""

    def register(compute: Compute) -> Compute:
        needed = {*needs, *(["source"] if side != "target" else [])}
        FAMILIES.append(Family(level, side, frozenset(needed), frozenset(uses), features, compute, kind, version))
        return compute

    return register


@dataclass
class Selection:
    features: list[Feature] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name


def matches(name: str, patterns: Iterable[str]) -> bool:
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
    """A group's features that the inputs allow, and that match `include`, if given, but not `exclude`."""
    selection, present = Selection(), inputs.present | resources
    for own in FAMILIES:
        if own.level == level and GROUPS[group](own):
            lacking = " and ".join(MEANINGS[need] for need in sorted(own.needs - present))
            for feature in own.features(inputs.score_names):
                if matches(feature.name, include or ["*"]) and not matches(feature.name, exclude):
                    if lacking:
                        selection.left_out[feature.name] = f"needs {lacking}"
                    else:
                        selection.features.append(feature)
    return selection


def inputs_used(features: Iterable[Feature], inputs: Inputs) -> set[str]:
    return {need for own in families_of(features) for need in own.needs | own.uses & inputs.present}


def families_of(features: Iterable[Feature]) -> list[Family]:
    return list(dict.fromkeys(feature.family for feature in features))


def extract(context: Context, features: Sequence[Feature], rows: np.ndarray | None = None) -> Columns:
    """The features, for the given hypotheses or words, or for all."""
    columns: Columns = {}
    for own in families_of(features):
        dtype = own.dtype
        for name, values in own.compute(context).items():
            columns[name] = (values if rows is None else values.take(rows, 0)).astype(dtype, copy=False)
    return {feature.name: columns[feature.name] for feature in features}


def check_patterns(patterns: Iterable[str], score_names: Sequence[str] | None = None) -> None:
    """Refuse a name or glob that matches no feature.

    Until the system's scores are known, any name will do for them.
    """
    names = [feature.name for own in FAMILIES for feature in own.features(score_names or [])]
    for pattern in patterns:
        open_ended = score_names is None and (matches(pattern, names) or pattern.startswith("*"))
        if not open_ended and not any(matches(name, [pattern]) for name in names):
            close = "".join(f" Did you mean {name}?" for name in get_close_matches(pattern, names, 1))
            raise InputError(f"No feature matches {pattern!r}.{close} `cemt features --list` describes them.")
