"""The features of a range of shards. Each family is one entry, which is made when it is first asked for."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cemt.corpus import Batch
from cemt.features import Columns, Context, Family, Feature, Inputs, extract
from cemt.features.context import required
from cemt.features.families import families_of
from cemt.features.inputs import NAMED_SCORES
from cemt.files.arrays import Arrays
from cemt.levels import LEVELS
from cemt.ops import Ragged
from cemt.resources import Resources
from cemt.store.entries import digest
from cemt.store.resource_plans import ResourcePlan
from cemt.store.shard_range import ShardRange
from cemt.store.sharing import claim


@dataclass(frozen=True, eq=False)
class Extraction:
    """Computes and stores the features of one level, for lists that may each have other resources."""

    shard_range: ShardRange
    inputs: Inputs
    plan: ResourcePlan

    def columns(self, features: Sequence[Feature]) -> Columns:
        """Return the features for each row of the stored hypotheses."""
        store = self.shard_range.data.store
        keys = {family: self._key(family) for family in families_of(features)}
        computed: dict[Family, list[Columns]] = defaultdict(list)  # by shard, until they are stored

        def make(wanted: Family) -> Arrays:
            if wanted not in computed:  # Families share much of their work, so all that are absent are made.
                absent = [
                    family
                    for family, key in keys.items()
                    if family not in computed and (family is wanted or not store.path(key).exists())
                ]
                for lists, batch, stored in self.shard_range.batches():
                    for family, part in self._compute(
                        absent, batch, stored, self.plan.resource_set_of[lists]
                    ):
                        computed[family].append(part)
            return _joined(computed.pop(wanted))

        columns: Columns = {}
        with claim(store, (self.shard_range.stored_key, {family.level for family in keys}), keys.values()):
            for family, key in keys.items():
                columns |= store.entry(key, partial(make, family))
        return {feature.name: columns[feature.name] for feature in features}

    def _stored_encoding(self, key: Sequence[object], make: Callable[[], Arrays]) -> Arrays:
        """Return the work of the encoder or the network on a batch, which all levels share."""
        store = self.shard_range.data.store
        return store.entry(
            digest(*key, store.code_key(type(self.plan.encoder), type(self.plan.network))), make
        )

    def _features(self, family: Family) -> list[Feature]:
        return family.features(self.inputs.score_names, self.inputs.word_score_names)

    def _key(self, family: Family) -> str:
        """Hash all that a family's values depend on: the hypotheses, its code, inputs and resources."""
        data = self.shard_range.data
        parts: list[object] = [
            self.shard_range.stored_key,
            (family.name, family.kind.name, family.version, sorted(family.needs)),
            [feature.name for feature in self._features(family)],
            data.store.code_key(family.compute),
            data.store.code_key(Batch, Context, Inputs, LEVELS, extract),
            family.is_plugin and data.store.code_key(Family),
            sorted(family.uses & self.inputs.present),
            bool((family.needs | family.uses) & NAMED_SCORES) and list(self.inputs.score_names),
        ]
        for name in sorted(family.needs & {"encoder", "network"}):
            pretrained = required(getattr(self.plan, name))
            parts += [pretrained.fingerprint, data.store.code_key(type(pretrained))]
        if "resources" in family.needs:
            lists = data.lists_of(self.shard_range.shards)
            used, set_of_list = np.unique(self.plan.resource_set_of[lists], return_inverse=True)
            sets = [self.plan.resource_sets[n] for n in used]
            parts.append(set_of_list)
            parts.append([each.key if "wordnet" in family.needs else each.trained_key for each in sets])
        return digest(*parts)

    def _compute(
        self, families: Iterable[Family], batch: Batch, stored: np.ndarray, resource_set_of: np.ndarray
    ) -> Iterator[tuple[Family, Columns]]:
        """Compute families for one shard. Those with the same hypotheses and resources share a context."""
        groups: dict[tuple[bool, bool], list[Family]] = defaultdict(list)
        for family in families:
            reads_whole_lists = "list" in family.needs or bool(stored.all())
            resources_differ = "resources" in family.needs and bool(np.ptp(resource_set_of) > 0)
            groups[reads_whole_lists, resources_differ].append(family)
        for (reads_whole_lists, resources_differ), group in groups.items():
            columns = self._extract(
                [feature for family in group for feature in self._features(family)],
                batch if reads_whole_lists else batch.filter(stored),
                stored if reads_whole_lists else stored[stored],
                resource_set_of if resources_differ else np.full_like(resource_set_of, resource_set_of[0]),
            )
            for family in group:
                yield family, {feature.name: columns[feature.name] for feature in self._features(family)}

    def _extract(
        self, features: Sequence[Feature], batch: Batch, stored: np.ndarray, resource_set_of: np.ndarray
    ) -> Columns:
        """Compute features for the `stored` hypotheses, with one set of resources at a time."""
        level = LEVELS[features[0].family.level]
        needs_resources = any("resources" in feature.family.needs for feature in features)
        rows = Ragged.numbering(level.rows(batch).lengths * stored)
        columns: Columns = {}
        for n in np.unique(resource_set_of):
            lists = np.flatnonzero(resource_set_of == n)
            part = batch if len(lists) == len(batch) else batch.take(lists)
            hypotheses = batch.lists.token_indices(lists)
            resources = self.plan.resource_sets[n].make() if needs_resources else Resources()
            resources = replace(resources, encoder=self.plan.encoder, network=self.plan.network)
            context = Context(
                part, resources, self.inputs, self.shard_range.data.device, self._stored_encoding
            )
            wanted = (
                None if stored.all() else level.rows(part).token_indices(np.flatnonzero(stored[hypotheses]))
            )
            if part is batch:
                return extract(context, features, wanted)
            indices = rows.token_indices(hypotheses)
            for name, values in extract(context, features, wanted).items():
                if name not in columns:
                    columns[name] = np.empty((len(rows.tokens), *values.shape[1:]), values.dtype)
                columns[name][indices] = values
        return columns


def _joined(parts: Sequence[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
