"""The features of a shard. Each family is an entry of its own, made when it is first asked for."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from cemt.corpus import Batch
from cemt.features import Context, Family, Feature, Inputs, extract
from cemt.features.registry import Columns, families_of
from cemt.files import Arrays, file_digest
from cemt.ops import Ragged
from cemt.resources import Resources
from cemt.store.entries import digest
from cemt.store.recipes import Plan
from cemt.store.shards import Shard

Parts = tuple[Batch, list[tuple[np.ndarray, Context]]]


@dataclass(eq=False)
class Extraction:
    """The features of one shard, whose lists may each have their own resources."""

    shard: Shard
    inputs: Inputs
    plan: Plan
    kept: np.ndarray  # a mask of the hypotheses whose words get rows
    device: str

    def columns(self, features: Sequence[Feature]) -> Columns:
        """A row for each hypothesis, or for each word of the kept ones."""
        # Families with no use for resources share the work of those that have, if the lists share them.
        together = np.ptp(self.plan.recipe_of) == 0 and any("resources" in f.family.needs for f in features)
        made = cache(self._contexts)

        def contexts(with_resources: bool) -> Parts:
            return made(bool(with_resources or together))

        columns: Columns = {}
        for family in families_of(features):
            columns |= self.shard.store.entry(self._key(family), partial(self._compute, family, contexts))
        return {feature.name: columns[feature.name] for feature in features}

    def _key(self, family: Family) -> str:
        parts: list[object] = [self.shard.key, family.name, _source_digest(family)]
        parts += [
            sorted(family.uses & self.inputs.present),
            bool(family.needs & {"scores", "search"}) and self.inputs.score_names,
        ]
        if family.level == "word":
            parts.append(self.kept)
        if "resources" in family.needs:
            used, which = np.unique(self.plan.recipe_of, return_inverse=True)
            recipes = [self.plan.recipes[n] for n in used]
            parts += [which, [own.key if "wordnet" in family.needs else own.trained_key for own in recipes]]
        return digest(*parts)

    def _contexts(self, with_resources: bool) -> Parts:
        """The batch, and its parts that share resources, each with its hypotheses' places in the batch."""
        batch, parts = self.shard.batch(), []
        recipe_of = self.plan.recipe_of if with_resources else np.zeros(len(batch), int)
        for n in np.unique(recipe_of):
            lists = np.flatnonzero(recipe_of == n)
            resources = self.plan.recipes[n].make() if with_resources else Resources()
            part = batch if len(lists) == len(batch) else batch.take(lists)
            parts.append((batch.lists.places(lists), Context(part, resources, self.inputs, self.device)))
        return batch, parts

    def _compute(self, family: Family, contexts: Callable[[bool], Parts]) -> Arrays:
        batch, parts = contexts("resources" in family.needs)
        features = family.features(self.inputs.score_names)
        by_word = family.level == "word"
        rows = Ragged.numbering(
            batch.hypotheses.lengths * self.kept if by_word else np.ones(len(self.kept), int)
        )
        columns: Columns = {feature.name: np.empty(len(rows.tokens), family.dtype) for feature in features}
        for hypotheses, context in parts:
            kept = self.kept[hypotheses]
            wanted = (
                context.batch.hypotheses.places(np.flatnonzero(kept)) if by_word and not kept.all() else None
            )
            computed = extract(context, features, wanted)
            if len(parts) == 1:
                return computed
            places = rows.places(hypotheses)
            for name, values in computed.items():
                columns[name][places] = values
        return columns


@cache
def _source_digest(family: Family) -> str:
    """A family may live outside the package, where the store's own version does not reach."""
    return file_digest(inspect.getfile(family.compute))
