"""A family of features: those that one function computes together."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from cemt.errors import InputError
from cemt.features.context import Context
from cemt.features.identities import identify
from cemt.features.inputs import FROM_SYSTEM, RESOURCES, split_scores
from cemt.labels.plugin_calls import finite_numbers, one_for_each_row, reporting_failure
from cemt.levels import LEVELS
from cemt.plugins import module_of, name_of
from cemt.resources import Resources

Columns = dict[str, np.ndarray]  # by feature name, a value for each row of a level
Compute = Callable[[Context], Mapping[str, Any]]


class Kind(Enum):
    """What a feature's values are. For all but numbers, a model learns what they say and reads that."""

    NUMBER = np.float32
    IDENTITY = np.int64  # a category, such as the word itself. A plug-in may give strings.
    BAG = np.int32  # a row of identities, padded with 0
    VECTOR = np.float16  # a row of numbers


@dataclass(frozen=True, eq=False)
class Family:
    """Features that are computed together, and share their level, their side and their needs."""

    level: str
    side: str  # source, target or source_target
    needs: frozenset[str]  # keys of MEANINGS
    uses: frozenset[str]  # what it also reads if the training data had it
    descriptions: dict[str, str]  # by name, in which `*` stands for the name of each score that it needs
    compute: Compute
    kind: Kind = Kind.NUMBER
    version: int = 1  # Its author raises this when the values change, and older models then refuse it.

    @property
    def name(self) -> str:
        """The level and the function's name, as in `word.model1`."""
        return f"{self.level}.{name_of(self.compute)}"

    @property
    def module(self) -> str:
        """The name of the module that defines it."""
        return module_of(self.compute)

    @property
    def is_plugin(self) -> bool:
        """Whether it is defined outside cemt."""
        return self.module.partition(".")[0] != "cemt"

    @property
    def base_dependent(self) -> bool:
        """Whether it takes more from the translation system, the paper's base model, than one translation."""
        return bool(self.needs & {"list", *FROM_SYSTEM})

    @property
    def dtype(self) -> type:
        """The NumPy type of its values."""
        return self.kind.value

    @property
    def wide(self) -> bool:
        """Whether each value is a row. Only networks take those."""
        return self.kind in (Kind.BAG, Kind.VECTOR)

    def features(self, score_names: Sequence[str], word_score_names: Sequence[str] = ()) -> list["Feature"]:
        """Return its features for data with these scores. Without any, a `*` in a name stays as it is."""
        scores, statistics = split_scores(score_names)
        names = (
            word_score_names
            if "word_scores" in self.needs
            else statistics
            if "search" in self.needs
            else scores
        )
        return [
            Feature(name.replace("*", score), description, self)
            for name, description in self.descriptions.items()
            for score in (names or ["*"] if "*" in name else [""])
        ]

    def columns(self, context: Context) -> Mapping[str, np.ndarray]:
        """Compute its features. What a plug-in returns is checked, and may be lists."""
        if not self.is_plugin:
            return self.compute(context)
        if (
            not self.needs & RESOURCES
        ):  # Those that are there for other families may have seen the references.
            context = replace(context, resources=Resources())
        what = f"The feature function {name_of(self.compute)} of {self.module}"
        with reporting_failure(self.compute, what):
            columns = self.compute(context)
        inputs = context.inputs
        names = [feature.name for feature in self.features(inputs.score_names, inputs.word_score_names)]
        if not isinstance(columns, Mapping) or set(columns) != set(names):
            returned = f"the keys {list(columns)}" if isinstance(columns, Mapping) else type(columns).__name__
            raise InputError(f"{what} returns {returned}. It must return a dict with the keys {names}.")
        return {
            name: self._checked(columns[name], context, f"The feature {name} of {self.module}")
            for name in names
        }

    def _checked(self, values: Any, context: Context, what: str) -> np.ndarray:
        batch, level = context.batch, LEVELS[self.level]
        if not (
            self.wide and isinstance(values, np.ndarray) and len(values) == len(level.rows(batch).tokens)
        ):
            values = one_for_each_row(values, batch, level, what)
        if self.kind is Kind.IDENTITY and all(isinstance(value, str) for value in values):
            return identify(values)
        return finite_numbers(values, batch, level, what, self.dtype, 1 + self.wide)


@dataclass(frozen=True)
class Feature:
    """One named input of a model."""

    name: str
    description: str
    family: Family


def families_of(features: Iterable[Feature]) -> list[Family]:
    """Return the families of some features, each once and in order."""
    return list(dict.fromkeys(feature.family for feature in features))


def extract(context: Context, features: Sequence[Feature], rows: np.ndarray | None = None) -> Columns:
    """Compute features of one level, for the given rows of the batch or for all."""
    columns: Columns = {}
    for family in families_of(features):
        dtype = family.dtype
        for name, values in family.columns(context).items():
            columns[name] = (values if rows is None else values.take(rows, 0)).astype(dtype, copy=False)
    return {feature.name: columns[feature.name] for feature in features}
