"""The features of a stretch. Each family is an entry of its own, made when it is first asked for."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from cemt.corpus import Batch
from cemt.features import Context, Family, Feature, Inputs, extract
from cemt.features.context import required
from cemt.features.families import Columns, families_of
from cemt.files.arrays import Arrays
from cemt.files.digests import file_digest
from cemt.levels import LEVELS
from cemt.ops import Ragged
from cemt.resources import Resources
from cemt.store.entries import digest
from cemt.store.resource_plans import ResourcePlan
from cemt.store.shard_range import ShardRange
from cemt.store.sharing import claim


@dataclass(frozen=True, eq=False)
class Extraction:
    """The features of one level, for lists that may each have their own resources."""

    shard_range: ShardRange
    inputs: Inputs
    plan: ResourcePlan

    def columns(self, features: Sequence[Feature]) -> Columns:
        """A row for each kept hypothesis, or for each of their words."""
        store, keys = (
            self.shard_range.data.store,
            {family: self._key(family) for family in families_of(features)},
        )
        parts: dict[Family, list[Columns]] = defaultdict(list)

        def make(family: Family) -> Arrays:
            if family not in parts:  # Families share much of their work, so all that are absent are made.
                absent = [own for own in keys if own is family or not store.path(keys[own]).exists()]
                absent = [own for own in absent if own not in parts]
                for lists, batch, kept in self.shard_range.batches():
                    for own, computed in self._compute(absent, batch, kept, self.plan.resource_set_of[lists]):
                        parts[own].append(computed)
            return _joined(parts.pop(family))

        columns: Columns = {}
        with claim(store, (self.shard_range.stored_key, {family.level for family in keys}), keys.values()):
            for family, key in keys.items():
                columns |= store.entry(key, partial(make, family))
        return {feature.name: columns[feature.name] for feature in features}

    def _keep(self, key: Sequence[object], make: Callable[[], Arrays]) -> Arrays:
        return self.shard_range.data.store.entry(digest(*key), make)

    def _key(self, family: Family) -> str:
        parts: list[object] = [self.shard_range.stored_key, family.name, _source_digest(family)]
        parts += [
            sorted(family.uses & self.inputs.present),
            bool(family.needs & {"scores", "search", "systems"}) and self.inputs.score_names,
        ]
        if "encoder" in family.needs:
            parts.append(required(self.plan.encoder).fingerprint)
        if "resources" in family.needs:
            lists = self.shard_range.data.lists_of(self.shard_range.shards)
            used, which = np.unique(self.plan.resource_set_of[lists], return_inverse=True)
            recipes = [self.plan.resource_sets[n] for n in used]
            parts += [which, [own.key if "wordnet" in family.needs else own.trained_key for own in recipes]]
        return digest(*parts)

    def _compute(
        self, families: Iterable[Family], batch: Batch, kept: np.ndarray, resource_set_of: np.ndarray
    ) -> Iterator[tuple[Family, Columns]]:
        """Families that read the same hypotheses and resources share a context."""
        groups: dict[tuple[bool, bool], list[Family]] = defaultdict(list)
        for family in families:
            own_resources = "resources" in family.needs and np.ptp(resource_set_of) > 0
            groups["list" in family.needs or bool(kept.all()), bool(own_resources)].append(family)
        for (whole, own_resources), group in groups.items():
            features = {
                family: family.features(self.inputs.score_names, self.inputs.word_score_names)
                for family in group
            }
            columns = self._extract(
                [feature for own in features.values() for feature in own],
                batch if whole else batch.filter(kept),
                kept if whole else kept[kept],
                resource_set_of if own_resources else np.full_like(resource_set_of, resource_set_of[0]),
            )
            for family, own in features.items():
                yield family, {feature.name: columns[feature.name] for feature in own}

    def _extract(
        self, features: Sequence[Feature], batch: Batch, kept: np.ndarray, resource_set_of: np.ndarray
    ) -> Columns:
        """The lists of one recipe at a time."""
        level = LEVELS[features[0].family.level]
        needed = any("resources" in feature.family.needs for feature in features)
        rows = Ragged.numbering(level.rows(batch).lengths * kept)
        columns: Columns = {}
        for n in np.unique(resource_set_of):
            lists = np.flatnonzero(resource_set_of == n)
            part, hypotheses = (
                batch if len(lists) == len(batch) else batch.take(lists),
                batch.lists.places(lists),
            )
            resources = self.plan.resource_sets[n].make() if needed else Resources()
            resources = replace(resources, encoder=self.plan.encoder)
            context = Context(part, resources, self.inputs, self.shard_range.data.device, self._keep)
            own = np.flatnonzero(kept[hypotheses])
            wanted = None if kept.all() else level.rows(part).places(own)
            if part is batch:
                return extract(context, features, wanted)
            places = rows.places(hypotheses)
            for name, values in extract(context, features, wanted).items():
                if name not in columns:
                    columns[name] = np.empty((len(rows.tokens), *values.shape[1:]), values.dtype)
                columns[name][places] = values
        return columns


def _joined(parts: Sequence[Columns]) -> Columns:
    return (
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts[1:] else parts[0]
    )


@cache
def _source_digest(family: Family) -> str:
    """A family may live outside the package, where the store's own version does not reach."""
    return file_digest(inspect.getfile(family.compute))
